"""Use cases of the classifier half."""
