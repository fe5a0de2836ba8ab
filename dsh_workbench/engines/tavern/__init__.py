"""SillyTavern presets, character cards, personas and world books, as sources of the assembler."""
