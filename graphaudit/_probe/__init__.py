"""Runs inside the user's interpreter, which may be Python 3.6. It observes; the core draws the conclusions.

It uses only the standard library, TensorFlow and NumPy, and nothing from the rest of graphaudit.
The core imports `events`, `marks` and `ownership`, so that both sides have one definition of each.
"""
