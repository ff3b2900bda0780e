"""What is in checkpoints: which variables belong together, and their values."""
