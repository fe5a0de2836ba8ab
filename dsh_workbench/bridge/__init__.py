"""The DSH plugin, and the Python process that answers it."""
