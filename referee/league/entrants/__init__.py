"""Who takes part in a league: their names, versions, tokens and persons, all in one registry."""
