"""Merit, stability and best policies for choosing a set of people."""
