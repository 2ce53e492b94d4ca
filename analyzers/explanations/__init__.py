"""Puts verdicts and evidence into words. Nothing here decides anything."""
