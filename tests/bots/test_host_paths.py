import sys
from pathlib import Path

import pytest

from referee.bots.diagnosis import without_host_paths

DIGEST = "ab" * 32


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        (f'File "/my league/bots/{DIGEST}/files/./bot.py"', 'File "bot.py"'),
        (f"at (file:///worker/store/{DIGEST}/files/lib/a.js:3)", "at (lib/a.js:3)"),
        ("/my league/bots/cache/numpy.py", "…/cache/numpy.py"),
        (f"{sys.prefix}/lib/grpc.py", "…/lib/grpc.py"),
        ("6/7 of /tmp/x", "6/7 of /tmp/x"),
    ],
)
def test_a_bots_output_names_no_folder_of_the_host(printed, shown):
    assert without_host_paths(printed.encode(), Path("/my league/bots")).decode() == shown
