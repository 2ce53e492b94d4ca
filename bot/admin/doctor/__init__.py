"""`numflake doctor`: looks at each part of an installation, and changes none."""
