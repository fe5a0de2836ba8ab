"""What screens and widgets share that is no widget: language, keys, themes and text."""
