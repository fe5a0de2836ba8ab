"""What users do, where it spans features. Screens, commands and the API all come through here."""
