"""What kind of code added some ops."""
