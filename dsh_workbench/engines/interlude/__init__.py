"""A role-play character's clock, memory, mood and plans. The rules take time and chance as arguments."""
