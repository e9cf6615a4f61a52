"""The commands that run a job through the client, and the one that verifies a dossier."""
