"""Runs tables on an executor, and the jobs that need no league: check, match and rerun."""
