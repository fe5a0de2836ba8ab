"""Messages and the context that they form, with no knowledge of files."""
