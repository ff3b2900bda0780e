"""Keeps a watched script from changing any file that was there before it, and from outliving graphaudit."""
