"""The home's sessions: the list, search and the doctor."""
