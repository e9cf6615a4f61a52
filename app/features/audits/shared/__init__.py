"""What the kinds of audit share."""
