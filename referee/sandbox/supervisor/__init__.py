"""The trusted processes between the referee and its bots.

    referee ── launcher ─┬─ keeper ── bot ── its children
                         └─ keeper ── bot

They have one thread and import little, so that a fork is safe and quick.
"""
