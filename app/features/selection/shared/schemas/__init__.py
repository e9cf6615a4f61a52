"""The parts that the requests and results of selections share."""
