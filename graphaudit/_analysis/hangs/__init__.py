"""Whether a running script's calls return, and why not."""
