"""A Python bot's dependencies: declared by the entrant, locked to wheels, and unpacked for the sandbox."""
