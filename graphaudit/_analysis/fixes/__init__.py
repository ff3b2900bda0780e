"""Every fix that prints code. tests/fixes applies each one's very text to a faulty script, in real TensorFlow."""
