"""Splitting everyone into teams. A split gives each person their team, as a code from 0."""
