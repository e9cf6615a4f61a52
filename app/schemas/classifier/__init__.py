"""Requests and results of the classifier half."""
