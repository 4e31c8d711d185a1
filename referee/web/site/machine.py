"""What bots meet on this machine."""

import os
import platform
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from referee.bots.runtime.host import runtime_versions


@cache
def machine() -> dict[str, str]:
    return {"Processor": f"{_processor()} ({os.cpu_count()} logical cores)", **runtime_versions()}


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return found[1]
    return platform.processor() or platform.machine()
