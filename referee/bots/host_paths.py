"""Keeps the host's paths out of what a bot printed, before its author reads it."""

import os
import re
import sys
from pathlib import Path

import referee

# Whatever store the bot ran from: the league may have moved since, or played on a cluster.
_BOT_FOLDER = re.compile(rb"""(?<![^\s"'(=])(?:file://)?/[^\s"']{0,400}?/[0-9a-f]{64}/files/(?:\./)?""")


def without_host_paths(output: bytes, store: Path) -> bytes:
    """Names the bot's files as its author knows them, and starts the referee's own with an ellipsis."""
    output = re.sub(re.escape(os.fsencode(store)) + rb"/[0-9a-f]{64}/files/(?:\./)?", b"", output)
    output = _BOT_FOLDER.sub(b"", output)
    folders = {str(store), str(Path(referee.__file__).parents[1]), sys.prefix, sys.base_prefix} - {
        "/",
        "/usr",
    }
    for folder in sorted(folders, key=len, reverse=True):
        output = output.replace(os.fsencode(folder + os.sep), "…/".encode())
    return output
