"""Lotteries in which every set meets every constraint, with chances as equal as those allow."""
