"""The cases. Each takes a `Bench` and yields rows and notes."""
