"""What the report of each selection job says."""
