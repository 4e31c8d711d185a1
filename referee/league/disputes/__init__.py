"""What entrants say against a game, the evidence, and the organiser's answer."""
