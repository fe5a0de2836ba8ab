"""Filters what the model reads of earlier messages, without touching the log."""
