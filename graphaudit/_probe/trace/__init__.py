"""The probe's side of `trace`."""
