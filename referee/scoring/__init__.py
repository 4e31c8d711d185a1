"""Clock arithmetic, series, pairings, standings, rulings and ratings. Pure: no I/O and no clock."""
