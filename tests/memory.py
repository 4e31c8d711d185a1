"""How much memory a call takes."""

import tracemalloc


def traced(function, *arguments):
    """What the call returns, and the most bytes that Python held for it."""
    tracemalloc.start()
    try:
        return function(*arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
