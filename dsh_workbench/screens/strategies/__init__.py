"""The strategy library, and the screens that edit and preview a strategy."""
