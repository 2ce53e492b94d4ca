"""Installing the service, running its processes and checking on it."""
