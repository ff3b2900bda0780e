"""Keeps a watched script from harming files."""
