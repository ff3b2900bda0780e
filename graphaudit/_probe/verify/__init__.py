"""The probe's side of the verification of `rewrite`."""
