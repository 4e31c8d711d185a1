# ruff: noqa: F811
import hashlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from referee.api import HostError, InputError
from referee.bots.store import Store
from tests.bots.submitting import (  # noqa: F401
    ECHO,
    TINY,
    Link,
    file_of,
    folder_of,
    printed,
    sandbox,
    store,
    stored_names,
)

RICH = {**TINY, "data/ü.txt": "weights", "data/latest": Link("ü.txt"), "tool": "#!/bin/sh\n"}


def test_the_digest_is_the_one_that_the_manual_describes(store, tmp_path):
    content = hashlib.sha256(b"pass\n").hexdigest()
    listing = f'["durak-bot","1"]\n["command","python3","./bot.py"]\n["file","bot.py","{content}"]\n'
    bot = store.add(file_of(tmp_path / "any.py", "pass\n"))
    assert bot.digest == hashlib.sha256(listing.encode()).hexdigest()


@pytest.mark.parametrize(
    "change", [{"bot.py": "print('bye')\n"}, {"data/new": ""}, {"data/latest": Link("../bot.py")}]
)
def test_any_change_of_content_changes_the_digest(store, tmp_path, change):
    before = store.add(folder_of(tmp_path / "before", RICH))
    assert store.add(folder_of(tmp_path / "after", RICH | change)).digest != before.digest


def test_a_stored_bot_is_a_copy_that_can_be_looked_up_and_discarded(store, tmp_path):
    bot = store.add(folder_of(tmp_path / "mine", TINY))
    shutil.rmtree(tmp_path / "mine")
    assert store.get(bot.digest) == bot
    assert (bot.name, stored_names(bot)) == ("tiny", ["bot.py", "bot.toml"])
    store.discard(bot.digest)
    store.discard(bot.digest)
    assert not store.has(bot.digest)
    with pytest.raises(HostError, match="Submit it again"):
        store.program(bot.digest)


def test_a_missing_path_and_a_false_digest_are_bad_input(store, tmp_path):
    with pytest.raises(InputError, match="no file or folder"):
        store.add(tmp_path / "nothing")
    with pytest.raises(InputError, match="not the digest"):
        store.discard("..")


def test_a_store_that_cannot_be_written_is_the_hosts_fault(tmp_path):
    blocked = Store(file_of(tmp_path / "file", "") / "bots")
    with pytest.raises(HostError, match="Cannot use the store"):
        blocked.add(folder_of(tmp_path / "mine", TINY))


def test_many_commands_may_add_one_bot_at_once(store, tmp_path):
    source = folder_of(tmp_path / "mine", RICH)
    with ThreadPoolExecutor(6) as pool:
        (digest,) = set(pool.map(lambda _: Store(store.root).add(source).digest, range(6)))
    assert sorted(os.listdir(store.root)) == sorted([digest, "cache"])
    assert len(os.listdir(store.root / "cache")) == 1


@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
def test_a_league_works_in_its_new_place(store, sandbox, tmp_path, transfer):
    bot = store.add(file_of(tmp_path / "mine.py", "import referee.sdk; print('ready')"))
    transfer(tmp_path / "league", tmp_path / "новая лига")
    shutil.rmtree(tmp_path / "league", ignore_errors=True)
    moved = Store(tmp_path / "новая лига" / "bots")
    assert printed(sandbox, moved, bot) == "ready"
    assert "/" not in (moved.root / bot.digest / "bot.json").read_text().replace("./bot.py", "")


@pytest.mark.parametrize("damaged", ["bot.json", "files/bot.py"])
def test_submitting_again_repairs_a_damaged_copy(store, sandbox, tmp_path, damaged):
    bot = store.add(folder_of(tmp_path / "mine", TINY))
    (store.root / bot.digest / damaged).write_text("{")
    assert not store.is_intact(bot.digest)
    assert printed(sandbox, store, store.add(tmp_path / "mine")) == "hello"
    assert store.is_intact(bot.digest)


def test_what_a_killed_command_left_is_removed_once_it_is_old(store, tmp_path):
    folder_of(store.root, {".draft-old/file": "", ".draft-running/file": ""})
    os.utime(store.root / ".draft-old", (0, 0))
    store.add(file_of(tmp_path / "echo", ECHO))
    assert [path.name for path in store.root.glob(".draft-*")] == [".draft-running"]


def test_a_packed_bot_runs_from_another_store(store, sandbox, tmp_path):
    bot = store.add(folder_of(tmp_path / "mine", RICH))
    worker = Store(tmp_path / "worker")
    worker.unpack(bot.digest, store.pack(bot.digest))
    assert worker.pack(bot.digest) == store.pack(bot.digest)
    assert os.access(worker.get(bot.digest).folder / "tool", os.X_OK)
    assert printed(sandbox, worker, bot) == "hello"


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("files", "bot.py", b"print('other')"),
        ("files", "../../../outside", b""),
        ("links", "up", "../../.."),
        ("wheels", "extra-1-py3-none-any.whl", b""),
        ("record", "command", ["sh", "-c", "true"]),
        ("record", "format", "one"),
    ],
)
def test_a_packed_bot_that_was_changed_is_not_kept(store, tmp_path, part, key, value):
    bot = store.add(folder_of(tmp_path / "mine", RICH))
    packed = msgspec.msgpack.decode(store.pack(bot.digest))
    packed[part][key] = value
    worker = Store(tmp_path / "worker")
    with pytest.raises(HostError, match="arrived damaged"):
        worker.unpack(bot.digest, msgspec.msgpack.encode(packed))
    assert os.listdir(worker.root) == []
    assert not (tmp_path / "outside").exists()
