"""Uploaded files as columns of trimmed, composed text. `read.read_file` is the way in."""
