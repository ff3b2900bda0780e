"""Moves large constants out of a saved graph: plan, apply, write, verify."""
