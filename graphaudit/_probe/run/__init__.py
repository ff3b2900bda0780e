"""The probe's side of `run`."""
