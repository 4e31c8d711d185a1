"""Plays games, seeing the players through a small interface. Starts no processes."""
