"""The quarantine: which failures a known flake explains, and the file that records it."""
