"""Base screens and dialogs that every feature uses."""
