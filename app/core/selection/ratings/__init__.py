"""Merit from the scores of reviewers who differ in harshness."""
