"""Lays a view out as a comment, a page or terminal output. No medium knows another."""
