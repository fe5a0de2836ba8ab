"""The strategy format, and what a source is given and returns."""
