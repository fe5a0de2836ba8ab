"""The only code that touches a DSH log."""
