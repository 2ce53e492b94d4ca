"""The weekly summary: what it counts."""
