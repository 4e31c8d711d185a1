"""Read-only questions to a league's database, for the commands and the web pages alike."""
