"""Jobs that examine decisions that were made."""
