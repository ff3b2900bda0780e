"""Turns the bytes that TensorFlow writes into the model, and back."""
