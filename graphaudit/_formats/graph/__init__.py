"""Graphs, binary or text, in any kind of file."""
