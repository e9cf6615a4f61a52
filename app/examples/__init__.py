"""Synthetic example files, and the seeded generators that made them. No row is a real person."""
