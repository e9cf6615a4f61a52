"""The parts that the reports of rules share."""
