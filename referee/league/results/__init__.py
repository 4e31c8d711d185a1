"""What a league or a match has played: the database's index of it, and the questions asked of that."""
