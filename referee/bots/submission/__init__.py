"""Turns what an entrant sends into a clean folder and a command. Runs none of it."""
