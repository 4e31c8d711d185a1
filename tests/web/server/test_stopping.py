"""SIGTERM is how a server ends, whatever it is doing."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from referee.api import HostError
from referee.league.entrants.upload_report import Purpose
from referee.league.entrants.uploads import Inbox
from referee.league.nights.agenda import Agenda, save_agenda
from referee.web.remote.connection import Connection
from referee.web.remote.sending import send_bot
from tests.league.staging import make_league
from tests.organiser import invite
from tests.processes import descendants, is_alive, wait_until
from tests.web.serving import served

STALLING_BOT = "import time\nprint('durak ready', flush=True)\ntime.sleep(25)\n"


def stop(server):
    """Returns the lines that it logged from then on."""
    before, started = server.log(), descendants(server.process.pid)
    server.process.terminate()
    assert server.process.wait(60) == 0
    wait_until(lambda: not any(map(is_alive, started)))
    return server.log().removeprefix(before).splitlines()


def test_a_stop_during_uploads_and_a_check_is_quiet_and_each_sender_is_told(tmp_path):
    league, has_stopped = make_league(tmp_path / "league"), threading.Event()
    tokens = [invite(league, name) for name in ("ada", "bob", "cat")]
    (tmp_path / "bot.py").write_bytes(b"#" * 2**20)

    class SlowFile(type(tmp_path)):
        def open(self, *arguments):
            file = super().open(*arguments)
            read = file.read
            file.read = lambda size: (file.tell() and has_stopped.wait(60), read(size))[1]
            return file

    with served(league) as server, server.connection() as slow, ThreadPoolExecutor(1) as thread:
        upload = server.upload(tokens[0], STALLING_BOT)
        wait_until(lambda: server.news(tokens[0], upload)["stage"] == "checking")
        slow.request("POST", "/api/v1/uploads?purpose=submit", b"#", _part_of_ten_bytes(tokens[1]))
        sending = thread.submit(
            send_bot, Connection(server.url, tokens[2]), SlowFile(tmp_path, "bot.py"), Purpose.SUBMIT, print
        )
        wait_until(lambda: len(list(league.private_folder.glob("uploads/*/bot/*"))) == 3)
        try:
            assert stop(server) == []
        finally:
            has_stopped.set()
        answer = slow.getresponse()
        assert (answer.status, json.load(answer)["error"]) == (
            503,
            "The server is stopping. Try again when it is back.",
        )
        # The reset that follows the answer may overtake it.
        with pytest.raises(HostError, match=r"The server is stopping|may have been stopped"):
            sending.result()
    (stored,) = Inbox(league).queue()
    assert (stored.upload.name, stored.upload.stage, stored.crashes) == ("ada", "waiting", 0)
    assert len(list(league.private_folder.glob("uploads/*/bot/*"))) == 1


def _part_of_ten_bytes(token):
    return {"Authorization": f"Bearer {token}", "Content-Length": "10"}


def test_a_stop_during_a_scheduled_night_and_a_request_that_waits_for_a_lock_is_quiet(tmp_path):
    (tmp_path / "staller.py").write_text(STALLING_BOT)
    schedule = '[schedule]\ncron = "0 19 1 1 *"\ntimezone = "UTC"\n'
    league = make_league(tmp_path / "league", "bare", tmp_path / "staller.py", settings=schedule)
    save_agenda(league, Agenda(str(league.settings().timetable), datetime.now(UTC) - timedelta(days=800)))
    token = invite(league, "ada")
    with served(league) as server, server.connection() as waiting:
        wait_until(lambda: any(league.nights_folder.glob("*/*/*.partial")))
        with league.locks.entries():
            waiting.request("POST", "/api/v1/uploads?purpose=submit", b"#" * 10, _part_of_ten_bytes(token))
            wait_until(
                lambda: any(path.stat().st_size for path in league.private_folder.glob("uploads/*/bot/*"))
            )
            assert stop(server) == []
        assert waiting.getresponse().status == 503
    assert (league.night_without_record() is not None, Inbox(league).queue()) == (True, [])
