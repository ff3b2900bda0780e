"""Fuzzers for the parsers. They are run by hand; the tests replay what they found."""
