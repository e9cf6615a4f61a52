"""Searches for the best policy of a family under constraints, and bounds on the best there is."""
