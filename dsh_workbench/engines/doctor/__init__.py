"""Finds what stops a session from opening or answering, and repairs it."""
