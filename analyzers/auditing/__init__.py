"""Judges tests that pass by their margins, and says where more trials would tell most."""
