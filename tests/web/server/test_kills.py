"""An upload that was acknowledged is entered, wherever the server is stopped."""

import json
import random
import signal

from referee.api import list_entries, verify
from referee.league.entrants.uploads import Inbox
from tests.league.staging import make_league
from tests.organiser import invite
from tests.web.leagues import PRINTING_BOT
from tests.web.serving import served

# The server signals itself as it is about to call one of these.
BEFORE_ENTERING = [
    "league.entrants.upload_checks.take_from",
    "bots.store.publish",
    "runner.check.play_game",
    "league.entrants.submissions.enter",
]
FROM_THEN_ON = [
    "league.entrants.entries.write_record",
    "league.entrants.uploads.Inbox.finish",
    "league.entrants.uploads.Inbox._drop_file",
]
STOP = """
import os, pkgutil, threading
from referee.league.nights import schedule
schedule.MOST_CRASHES = 100
def stop(*given, **named):
    os.kill(os.getpid(), {signal})
    threading.Event().wait()
owner, _, name = "referee.{stage}".rpartition(".")
owner = pkgutil.resolve_name(owner)
assert hasattr(owner, name)
setattr(owner, name, stop)
"""


def test_an_upload_outlives_a_stop_at_every_stage(tmp_path):
    league, chance = make_league(tmp_path), random.Random(1)
    token, inbox = invite(league, "ada"), Inbox(league)
    with league.locks.night(), served(league) as server:
        upload = server.upload(token, PRINTING_BOT)
        server.process.kill()
    stages = [*chance.sample(BEFORE_ENTERING, len(BEFORE_ENTERING)), *FROM_THEN_ON]
    by_ctrl_c, kills = chance.choice(BEFORE_ENTERING), 0
    for stage in stages:
        number = signal.SIGINT if stage == by_ctrl_c else signal.SIGKILL
        with served(league, prelude=STOP.format(signal=int(number), stage=stage)) as server:
            assert server.process.wait(120) in (-number, 128 + number), stage
        if stage != stages[-1]:
            kills += number == signal.SIGKILL
            (stored,) = inbox.queue()
            assert (stored.upload.stage, stored.crashes) == ("waiting", kills), stage
            assert inbox.file_of(stored.upload).read_text() == PRINTING_BOT
    with served(league) as server:
        done = server.verdict(token, upload)
    (entry,) = list_entries(league)
    (version,) = entry.versions
    assert entry.entrant.name == "ada"
    (receipt,) = league.receipts.folder.glob("*.json")
    assert (done["problem"], done["digest"], done["receipt"]) == (None, version.digest, receipt.read_text())
    assert (verify([receipt]).ok, json.loads(done["receipt"])["bot"]["digest"]) == (True, version.digest)
    assert list(league.private_folder.glob("uploads/*/bot")) == []
