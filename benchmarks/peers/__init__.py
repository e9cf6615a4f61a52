"""Calls to other libraries. Each module runs in the environment of the same name."""
