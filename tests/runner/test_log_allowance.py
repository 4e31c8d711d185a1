"""A bot that prints all that it may, in every game."""

import zipfile

import pytest

from referee.api import read_replay, resume_night
from referee.base.limits import KIB
from referee.records.lines import Fault
from referee.runner import coordinator
from referee.scoring.series import Reason
from referee.table.player import BotFaultError
from tests.command import referee_json
from tests.league.staging import assert_verifies, stop_after
from tests.organiser import export_night, invite
from tests.records.staging import InProcess, Scripted, league_of, play
from tests.web.serving import served

CHATTER = b"." * (2 * KIB - 10) + b"last words"
SETTINGS = ("limits.output=2KiB", "series.points=6")


@pytest.fixture
def league(tmp_path, monkeypatch):
    monkeypatch.setattr(coordinator, "FULL_LOGS", 3)
    monkeypatch.setattr(coordinator, "FULL_LOGS_WITH_FORFEITS", 5)
    return league_of(tmp_path, ("ann", "bob"))


def logs_of(name, folder):
    replays = {path: read_replay(path) for path in folder.glob("*/*.jsonl")}
    in_order = sorted(replays, key=lambda path: replays[path].header.game)
    return [path.with_suffix(f".seat-{replays[path].seat_of(name)}.log").read_bytes() for path in in_order]


def test_past_the_limit_a_log_keeps_its_end_and_says_why_also_after_a_resume(league, tmp_path):
    players = {"ann": Scripted(output=CHATTER)}
    with pytest.raises(KeyboardInterrupt):
        play(league, *SETTINGS, players=players, on_progress=stop_after(2))
    night = resume_night(league, venue=InProcess(players=players)).folder
    logs = logs_of("ann", night)
    (cut,) = set(logs[3:])
    assert (logs[:3], len(cut), cut.endswith(b"last words")) == ([CHATTER] * 3, KIB, True)
    assert b"this bot's logs have reached 6 KiB, the limit for a night" in cut
    assert set(logs_of("bob", night)) == {b"bob is thinking\n"}

    export = export_night(night, tmp_path, "--bot", "ann")
    assert_verifies(league.folder, export.path)
    with zipfile.ZipFile(export.path) as archive:
        assert sorted(archive.read(name) for name in archive.namelist() if ".log" in name) == sorted(logs)
    token = invite(league, "ann")
    with served(league) as server:
        listed = server.ask("api/v1/logs", token).json["logs"]
        assert [server.ask(f"api/v1/logs/{log['path']}", token).body for log in listed] == logs
    assert logs_of("ann", play(league, *SETTINGS, players=players))[0] == CHATTER


def test_forfeits_have_room_that_other_games_cannot_take_and_it_ends_too(league):
    crash = BotFaultError(Fault(Reason.CRASH, exit_status=1))
    always = Scripted(dict.fromkeys(range(1, 10), crash), output=CHATTER)
    logs = logs_of("ann", play(league, *SETTINGS, players={"ann": always}))
    assert list(map(len, logs)) == [2 * KIB] * 5 + [KIB]


def test_a_match_keeps_a_hundred_full_logs_of_a_bot(tmp_path):
    (tmp_path / "chatty.py").write_text(
        "import json, sys\n"
        "print('durak ready', flush=True)\n"
        "for line in sys.stdin:\n"
        "    print('.' * 3000, file=sys.stderr, flush=True)\n"
        "    print(json.loads(line)['legal_moves'][0], flush=True)\n"
    )
    options = (
        "--games",
        104,
        "--set",
        "limits.output=2KiB",
        "--set",
        "clock.move_time=30s",
        "--out",
        "games",
    )
    referee_json("match", "chatty.py", "bare", *options, cwd=tmp_path)
    logs = logs_of("chatty", tmp_path / "games")
    assert sorted(map(len, logs)) == [KIB] * 4 + [2 * KIB] * 100
    assert sum(b"200 KiB, the limit for a match" in log for log in logs) == 4
    assert_verifies(tmp_path / "games")
