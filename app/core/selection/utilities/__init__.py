"""The value of each possible set of candidates."""
