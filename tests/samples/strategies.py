"""Loads the Python sample bots into this process."""

import importlib.util
import sys
from functools import cache

from tests.command import CHECKOUT


@cache
def module_of(name):
    folder = CHECKOUT / "sample_bots" / name
    spec = importlib.util.spec_from_file_location(f"sample_{name}", folder / "bot.py")
    module = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(folder))  # as Python does for a script, so that it finds the modules beside it
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path.remove(str(folder))
    return module


def strategy_of(name):
    return module_of(name).choose
