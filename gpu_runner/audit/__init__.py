"""Runs many tests within one budget, to find those that will fail and those that cannot."""
