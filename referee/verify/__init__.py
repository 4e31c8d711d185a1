"""Checks games, nights and leagues from their files alone. `paths.verify` is the way in."""
