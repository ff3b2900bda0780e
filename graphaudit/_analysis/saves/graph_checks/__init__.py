"""What can be said from one graph alone. Each module here that has a `CHECK` is run."""
