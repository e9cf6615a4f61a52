"""Jobs that choose a set of people, and account for the choice."""
