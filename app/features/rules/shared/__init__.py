"""What fits, frontiers and decisions share."""
