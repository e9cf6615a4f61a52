"""The parts that the reports of selections share."""
