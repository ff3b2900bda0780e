"""Runs the probe in an interpreter that has TensorFlow, and owns its deadlines."""
