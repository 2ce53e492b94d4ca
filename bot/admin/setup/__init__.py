"""Getting started: creating the GitHub App, and fitting a repository's CI to it."""
