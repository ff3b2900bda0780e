"""One rule a file. Each has a function `faults`, which takes the picture."""
