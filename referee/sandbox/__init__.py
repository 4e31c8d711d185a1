"""Starts, confines, pauses, measures and ends a process tree. Knows nothing of Durak."""
