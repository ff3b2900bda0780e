"""What a running script keeps adding."""
