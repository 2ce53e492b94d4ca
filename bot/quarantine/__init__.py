"""The quarantine on the command line and in the service."""
