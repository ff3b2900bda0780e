"""Saved weights, and the state file that names them."""
