"""Protocol buffers, as far as their library does not reach."""
