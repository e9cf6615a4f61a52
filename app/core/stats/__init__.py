"""Counts, rates, intervals and tests: the statistics that audits, rules and monitors share."""
