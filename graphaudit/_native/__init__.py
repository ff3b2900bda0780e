"""The optional C scanner. Everything that it does is also written in Python, which tests compare it with."""
