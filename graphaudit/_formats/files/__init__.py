"""Bytes, wherever they are stored."""
