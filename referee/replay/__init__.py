"""Record, read, seal and verify. With the rules and the scoring, all that a dispute needs."""
