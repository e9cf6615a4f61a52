"""A rule's document, and what the requests and results of fits and frontiers share."""
