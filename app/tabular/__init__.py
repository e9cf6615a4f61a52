"""Files and inline data to typed columns."""
