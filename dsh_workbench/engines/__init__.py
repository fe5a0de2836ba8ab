"""The product's logic. Nothing here imports Textual or Rich, or prints."""
