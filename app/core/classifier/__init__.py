"""Group fairness of classifiers: audits, fitted rules and their decisions."""
