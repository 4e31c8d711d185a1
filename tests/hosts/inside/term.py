"""Runs in a guest whose power is about to be cut: `python -m tests.hosts.inside.term STEP...`.

It prints a line of JSON for each thing that the referee acknowledges. After the next boot the step `recover`
is given them all, and demands each of the league.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from referee.league.entrants.receipts import receipt_in
from tests.command import command_line, referee, referee_json
from tests.hosts.league import SETTINGS, SMALL_BOT

LEAGUE, BACKUP = Path("league"), Path("league.tar.gz")
_LASTING = (
    *("receipts/*.json", "bots/*/files/*", "nights/*.json"),
    *("nights/*/night.json", "nights/*/ruling-*.json", "nights/*/*/game-*"),
)
_SETTLED = ("entered", "updated", "unchanged")
FACTS = []


def tell(**fact):
    FACTS.append(fact)
    os.write(sys.stdout.fileno(), json.dumps(fact).encode() + b"\n")


def digests(paths):
    return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def tell_done(**facts):
    told = {path for files in acknowledged("files") for path in files}
    new = (path for pattern in _LASTING for path in LEAGUE.glob(pattern) if str(path) not in told)
    tell(done=True, files=digests(new), **facts)


def new_version():
    return f"{SMALL_BOT}# {time.time_ns()}\n"


def set_up():
    assert referee("init").returncode == 0
    (LEAGUE / "league.toml").write_text(SETTINGS)
    submit("bob")
    submit("ann")
    tell(token=referee_json("invite", "ann")["token"])
    subprocess.run(["sync"], check=True)  # for the settings, as an editor would


def submit(name="bob"):
    (bot := Path(tempfile.gettempdir(), f"{name}.py")).write_text(new_version())
    tell(begun=True)
    (entry,) = referee_json("submit", bot)["submissions"]
    tell_done(version=[name, entry["digest"]])


@contextmanager
def served():
    """A client with the token of `ann`."""
    command = command_line("serve", "--port", 0)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            address = next(found[1] for line in server.stdout if (found := re.search(r" at (http\S+)", line)))
            headers = {"Authorization": f"Bearer {acknowledged('token')[-1]}"}
            with httpx.Client(base_url=f"{address}api/v1", headers=headers, timeout=None) as client:
                yield client
        finally:
            server.terminate()


def checked(client, upload_id):
    while (upload := client.get(f"uploads/{upload_id}").raise_for_status().json())["stage"] != "done":
        time.sleep(1)
    assert upload["outcome"] in _SETTLED, upload
    return upload


def upload():
    with served() as client:
        tell(begun=True)
        answer = client.post("uploads?purpose=submit&filename=bot.py", content=new_version())
        tell(upload=(upload_id := answer.raise_for_status().json()["id"]))
        entered = checked(client, upload_id)
        tell_done(version=["ann", entered["digest"]], receipt=entered["receipt"], checked=upload_id)


def play():
    """Games are saved one after another, so each is acknowledged once the next can be seen."""
    seen, ended = set(LEAGUE.glob("nights/*/*/*.jsonl")), threading.Event()

    def watch():
        while not ended.wait(0.5):
            new = sorted(set(LEAGUE.glob("nights/*/*/*.jsonl")) - seen)[:-1]
            if seen.update(new) or new:
                tell(files=digests(file for game in new for file in game.parent.glob(f"{game.stem}.*")))

    tell(begun=True)
    (watcher := threading.Thread(target=watch, daemon=True)).start()
    night = referee_json("night")["night"]
    ended.set()
    watcher.join()
    tell_done(night=night)


def rule():
    game = next(game["replay"] for game in referee_json("games")["games"] if game["reason"] != "void")
    tell(begun=True)
    referee_json("ruling", "void", game, "--reason", "The host was swapping")
    tell_done()


def back_up():
    tell(begun=True)
    tell_done(backed_up=referee_json("backup", BACKUP)["nights"])


def wait():
    """For the cut."""
    threading.Event().wait()


def recover():
    """With no command that repairs."""
    files = {path: digest for files in acknowledged("files") for path, digest in files.items()}
    assert digests(map(Path, files)) == files
    bots = referee_json("bots")["bots"]
    versions = [[bot["name"], version["digest"]] for bot in bots for version in bot["versions"]]
    assert [version for version in acknowledged("version") if version not in versions] == []
    nights = {night["id"]: night["status"] for night in referee_json("nights")["nights"]}
    assert {nights[night] for night in acknowledged("night")} <= {"finished", "unfinished"}

    for upload_id in set(acknowledged("upload")) - set(acknowledged("checked")):
        with served() as client:
            tell(version=["ann", checked(client, upload_id)["digest"]], checked=upload_id)
    if "unfinished" in (night["status"] for night in referee_json("nights")["nights"]):
        tell(resumed=referee_json("night", "--resume")["night"])

    with tempfile.TemporaryDirectory() as folder:
        verify(LEAGUE, folder)
        if acknowledged("backed_up"):
            referee_json("restore", BACKUP, restored := Path(folder, "restored"))
            assert (
                len(referee_json("nights", "--league", restored)["nights"]) >= acknowledged("backed_up")[-1]
            )


def verify(league, scratch):
    """A receipt is for its night only if no later version took its place."""
    signed = map(receipt_in, sorted(league.glob("receipts/*.json")))
    latest, receipts = {(each.bot.name, each.commitment): each for each in signed}, []
    for number, text in enumerate(acknowledged("receipt")):
        (receipt := Path(scratch, f"{number}.json")).write_text(text)
        if (given := receipt_in(receipt)) == latest[given.bot.name, given.commitment]:
            receipts += ["--receipt", receipt]
    report = referee_json("verify", league, *receipts)
    assert (report["unfinished"], report["notices"]) == (0, []), report["notices"]
    assert all(night["whole"] for night in report["nights"]), report
    assert len(referee_json("nights")["nights"]) == len(report["nights"])
    for replay in league.glob("nights/*/*/*.jsonl"):
        assert not any(json.loads(replay.read_text().splitlines()[-2])["faults"]), replay


def acknowledged(kind):
    return [fact[kind] for fact in FACTS if kind in fact]


if __name__ == "__main__":
    FACTS += json.loads(Path(sys.argv[1]).read_text())
    for step in sys.argv[2:]:
        globals()[step]()
