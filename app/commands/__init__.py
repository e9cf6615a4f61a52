"""The commands that run a job through the client."""
