"""Marks and edits, advice on them, and their review before they become a plan."""
