"""A role-play character's state, week and QQ channel."""
