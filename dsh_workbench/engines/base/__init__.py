"""What any engine needs: errors, JSON, files and paths."""
