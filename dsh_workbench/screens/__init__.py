"""Screens: keys and layout. The logic is in the engines."""
