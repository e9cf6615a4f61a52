"""What the kinds of selection share."""
