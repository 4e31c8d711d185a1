"""The server through a term: kept running by a supervisor, with no command from the organiser."""

import json
import os
import re
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.request import urlopen

import pytest

from referee.league.nights.agenda import Agenda, save_agenda
from tests.command import CHECKOUT, referee_json
from tests.league.staging import assert_verifies, make_league
from tests.processes import descendants, wait_until

# Slow enough for its game to be cut off.
SLOW_BOT = """import json, sys, time
print("durak ready", flush=True)
for line in sys.stdin:
    time.sleep(0.05)
    print(json.loads(line)["legal_moves"][0], flush=True)
"""


@pytest.fixture
def supervised(tmp_path):
    """Starts supervisord with the shipped settings, but on a free port."""
    settings = (CHECKOUT / "deploy/supervisord.conf").read_text().replace("--port 8000", "--port 0")
    (tmp_path / "supervisord.conf").write_text(settings)
    path, started = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", []

    def start():
        command = ["supervisord", "--nodaemon", "-c", tmp_path / "supervisord.conf"]
        started.append(subprocess.Popen(command, env=os.environ | {"PATH": path}, stdout=subprocess.DEVNULL))
        return started[-1]

    yield start
    for process in started:
        process.terminate()
        process.wait()


def test_a_missed_night_waits_out_a_typo_and_a_kill_and_is_played_once(tmp_path, supervised):
    (tmp_path / "slow.py").write_text(SLOW_BOT)
    schedule = '[schedule]\ncron = "0 19 1 1 *"\ntimezone = "Europe/Amsterdam"\n'
    league, log = (
        make_league(tmp_path / "league", "greedy", points=1, settings=schedule),
        tmp_path / "referee.log",
    )
    save_agenda(league, Agenda(str(league.settings().timetable), datetime.now(UTC) - timedelta(days=800)))
    supervisor = supervised()

    def page(address, start):
        urls = wait_until(
            lambda: log.exists() and re.findall(r"Serving .* at (\S+)", log.read_text())[start:]
        )
        with urlopen(urls[0] + address) as answer:
            return answer.read().decode()

    wait_until(lambda: "too few" in page("index.html", 0))
    good = (league.folder / "league.toml").read_text()
    with league.locks.night():
        make_league(league.folder, tmp_path / "slow.py", points=1, settings=schedule)
        (league.folder / "league.toml").write_text(good.replace("points", "pionts"))
    wait_until(lambda: "settings have a mistake" in page("projector.html", 0))
    assert 'waits. league/league.toml, [series]: unknown key "pionts"' in log.read_text()
    (league.folder / "league.toml").write_text(good)
    wait_until(lambda: any(league.nights_folder.glob("*/*/*.partial")))
    os.kill(descendants(supervisor.pid)[0], signal.SIGKILL)
    wait_until(lambda: "The next night is on" in page("league.html", 1))
    coming = json.loads(page("api/v1/standings", 1))["next_night"]
    assert coming["when"].endswith("-01-01 19:00 Europe/Amsterdam")
    assert (coming["due"], coming["delay"]) == (False, None)
    wait_until(lambda: coming["when"] in log.read_text())
    assert [night["status"] for night in referee_json("nights", "--league", league.folder)["nights"]] == [
        "finished"
    ]
    assert (log.read_text().count("Playing a night"), "Traceback" in log.read_text()) == (2, False)
    assert [path.stat().st_mode & 0o777 for path in tmp_path.glob("*.log")] == [0o600, 0o600]
    assert_verifies(league.folder)
    supervisor.terminate()
    supervisor.wait()
    assert "stopped: referee (exit status 0)" in (tmp_path / "supervisord.log").read_text()
