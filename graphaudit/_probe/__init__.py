"""Runs inside the user's interpreter, which may be Python 3.6. It observes; the core draws the conclusions.

It uses only the standard library, TensorFlow and NumPy, and nothing from the rest of graphaudit.
The core imports the few modules that say so, so that both sides have one definition of each record and rule.
"""
