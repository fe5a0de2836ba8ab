"""From marks and edits to a plan, and from a plan to rows."""
