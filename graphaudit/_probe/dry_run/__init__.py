"""The probe's side of `dry-run`."""
