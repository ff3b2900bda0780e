"""Runs Python that graphaudit was asked to start: a file, a module, a notebook, or one evaluation."""
