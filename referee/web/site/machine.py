"""What bots meet on this machine."""

import os
import platform
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from referee.base.errors import HostError
from referee.league.host import languages_of_host


@cache
def machine(runtimes: tuple[str, ...]) -> dict[str, str]:
    try:
        runs, builds = languages_of_host(runtimes)
    except HostError:  # a site may be written on another machine, which lacks the league's runtimes
        runs, builds = languages_of_host(())
    compilers = {f"Builds {language}": tool or "no" for language, tool in builds.items()}
    return {"Processor": f"{_processor()} ({os.cpu_count()} logical cores)", **runs, **compilers}


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return found[1]
    return platform.processor() or platform.machine()
