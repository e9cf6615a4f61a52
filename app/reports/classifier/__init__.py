"""What the report of each classifier job says."""
