"""Rates by group, their limits and their periods, which audits, rules and monitors share."""
