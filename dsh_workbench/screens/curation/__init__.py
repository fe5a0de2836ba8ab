"""Marking, reviewing and undoing changes to a session."""
