"""The game viewer, the static site and the live server."""
