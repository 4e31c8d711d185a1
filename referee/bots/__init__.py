"""A bot from its submission to its socket: manifest, unpacking, store, runtime and connection."""
