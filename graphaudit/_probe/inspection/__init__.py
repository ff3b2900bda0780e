"""Looks at a running process from another of its threads, to see what it waits for."""
