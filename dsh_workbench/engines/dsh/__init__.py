"""DSH's home, settings, locks and processes, and the user's environment."""
