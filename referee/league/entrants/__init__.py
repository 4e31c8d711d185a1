"""Who takes part in a league: their names, versions, tokens and persons, and how their bots get in."""
