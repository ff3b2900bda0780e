"""Reads users' Python without running it: one picture of what a program does, and rules over that."""
