"""Requests and results of the selection half."""
