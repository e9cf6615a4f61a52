"""A job's result in, HTML or CSV out."""
