"""What an assignment to programs shares with its later rounds and its letters."""
