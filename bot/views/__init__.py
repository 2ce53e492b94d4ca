"""What is said about a result, once. The terminal, the comment, the page and the JSON only lay it out."""
