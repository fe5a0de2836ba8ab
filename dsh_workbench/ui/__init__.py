"""Support for screens and widgets: language, keys, themes and text."""
