"""The queue: submit, wait, compute in a child process, recover."""
