"""Rates, estimates and verdicts, as reports show them."""
