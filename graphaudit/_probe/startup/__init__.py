"""Not imported as a package: its folder goes on the script's PYTHONPATH."""
