"""Fitting a fair decision rule, and deciding with one."""
