"""A league over HTTP: its live pages, and the API for entrants. Only this needs the `serve` extra."""
