"""One module per question. Pure functions from the model to a result, with no I/O."""
