import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

import pytest

from referee.bots.starters import LANGUAGES
from tests.command import CHECKOUT

pytestmark = [pytest.mark.toolchains, pytest.mark.timeout(900)]
GUIDE = CHECKOUT / "docs/guides/write-a-grpc-bot.md"


def wait_until_listening(bot, path):
    while bot.poll() is None:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(path) == 0:
                return
        time.sleep(0.02)
    pytest.fail(f"The bot ended with status {bot.returncode}.")


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_grpcurl_call_gets_the_answer_that_the_page_shows(starters, language):
    folder = starters[language]
    run = shlex.join(tomllib.loads((folder / "bot.toml").read_text())["run"])
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as short:
        # Only the socket moves, so that two runs of this test cannot meet.
        page = GUIDE.read_text().replace("/tmp/mybot.sock", f"{short}/bot.sock")
        start, call, answer = re.findall(r"```\w+\n(.*?)```", page.partition("by hand\n")[2], re.DOTALL)
        start = "exec env " + start.replace("python3 bot.py", run)
        with subprocess.Popen(start, shell=True, cwd=folder, env=environment) as bot:
            try:
                wait_until_listening(bot, f"{short}/bot.sock")
                reply = subprocess.check_output(call, shell=True, cwd=folder)
            finally:
                bot.kill()
    assert json.loads(reply) == json.loads(answer)
