- id: graphaudit
  name: graphaudit check
  description: Finds the lines that make a TensorFlow graph grow or an evaluation hang.
  entry: graphaudit check --fail-on warning
  language: python
  types_or: [python, jupyter]
  require_serial: true
