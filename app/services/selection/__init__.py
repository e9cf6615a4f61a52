"""Use cases of the selection half."""
