"""The experiments for a test that a command runs. Each builds an edited copy of the project."""
