"""Widgets. Whatever grows with a session is drawn through the Line API."""
