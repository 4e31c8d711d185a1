"""Makes a bot of source: the host's compilers, the sandbox in which they run, and the way to a registry."""
