"""People, groups, decisions, labels and predictors from a table, with their schemas."""
