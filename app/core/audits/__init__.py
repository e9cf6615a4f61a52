"""The mathematics of audits."""
