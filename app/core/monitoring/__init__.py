"""The mathematics of watching a stream of decisions."""
