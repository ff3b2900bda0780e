"""The values of constants."""
