"""Finds what a stored bot needs on this host, and says how the sandbox is to start it."""
