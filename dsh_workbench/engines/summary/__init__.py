"""Writes the summary of a span, with a model or without one."""
