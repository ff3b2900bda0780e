"""What dry-run and trace both say of a script as a whole."""
