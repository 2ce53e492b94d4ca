"""The repository, test and jobs pages: their data, charts, templates and links."""
