import subprocess
from pathlib import Path

import pytest

import referee
from tests.bots.submitting import file_of, folder_of, printed, run

IMPORTS = "import grpc, google.protobuf, referee.sdk\nprint('ready')\n"


@pytest.mark.parametrize(
    "files",
    [
        {"bot.toml": 'run = "python bot.py"', "bot.py": IMPORTS},
        {"bot.toml": 'run = "./bot"', "bot": f"#!/usr/bin/env python3\r\n{IMPORTS}"},
        {"bot.toml": 'run = "./bot"', "bot": f"#!/usr/bin/env -S uv run --script\n{IMPORTS}"},
        {"bot.toml": 'run = "./start"', "start": "#!/bin/sh\npython3 bot.py", "bot.py": IMPORTS},
    ],
)
def test_python_has_grpc_and_the_sdk_however_it_is_started(store, sandbox, tmp_path, files):
    assert printed(sandbox, store, store.add(folder_of(tmp_path / "mine", files))) == "ready"


def test_nothing_is_compiled_when_a_bot_starts(store, sandbox, tmp_path):
    spy = "import sys\nsys.addaudithook(lambda event, about: event == 'compile' and print(about[1]))\n"
    output = printed(sandbox, store, store.add(file_of(tmp_path / "bot.py", spy + IMPORTS)))
    assert "ready" in output
    assert [line for line in output.split("\n") if line.endswith(".py")] == []


def test_a_bot_is_repeatable_and_has_one_thread_for_its_pools(store, sandbox, tmp_path):
    source = "import os; print(hash('durak'), os.environ['OMP_NUM_THREADS'])"
    bot = store.add(file_of(tmp_path / "bot.py", source))
    assert printed(sandbox, store, bot) == printed(sandbox, store, bot)
    assert printed(sandbox, store, bot).endswith(" 1")


def test_a_bot_reads_the_package_but_not_the_folder_around_it_nor_the_league(store, sandbox, tmp_path):
    secret = file_of(store.root.parent / "secret", "x")
    around = Path(referee.__file__).parent.parent
    source = f"""
import os
for path in ({str(secret)!r}, {str(around)!r}, '../..'):
    try:
        print(bool(os.open(path, os.O_RDONLY)))
    except PermissionError:
        print(False)
"""
    bot = store.add(file_of(tmp_path / "bot.py", source))
    program = store.program(bot.digest)
    assert subprocess.check_output(program.argv, cwd=program.folder, env=program.env).split() == [b"True"] * 3
    assert printed(sandbox, store, bot).split() == ["False"] * 3


def test_the_referees_other_packages_are_not_on_offer(store, sandbox, tmp_path):
    bot = store.add(file_of(tmp_path / "bot.py", "import pytest"))
    assert b"No module named 'pytest'" in run(sandbox, store.program(bot.digest))[1]
