"""What holds for every build. A shell script stands for the compiler, so these need only Python."""

import json
import socket

import pytest

from referee.api import HostError, Isolation
from referee.base.errors import DiskFullError, HostOutOfMemoryError
from referee.base.limits import GIB, MIB
from referee.base.units import MILLISECOND
from referee.bots.policy import Builder, BuildLimits, DependencyPolicy
from referee.bots.record import source_digest_of, stored_files
from referee.bots.store import Store
from referee.bots.submission.layout import lay_out
from referee.sandbox import usage
from referee.sandbox.isolation import OlderKernel
from tests.bots.submitting import TINY, file_of, folder_of, printed, refusal, stored_names, zip_of

MANIFEST = 'name = "built"\nbuild = "sh build.sh"\nrun = "sh bot.sh"\n'
MAKES_A_BOT = "echo 'echo hello' > bot.sh\n"
NEVER_THE_SAME = MAKES_A_BOT + "head -c 16 /dev/urandom > stamp\n"
NO_SANDBOX = Builder(isolation=Isolation(enabled=False))


@pytest.fixture
def source(tmp_path):
    return lambda script, name="mine": folder_of(tmp_path / name, {"bot.toml": MANIFEST, "build.sh": script})


def test_source_and_product_are_both_kept_and_the_submission_is_left_alone(store, sandbox, source):
    mine = source(MAKES_A_BOT)
    bot = store.add(mine)
    assert printed(sandbox, store, bot) == "hello"
    assert stored_names(bot) == ["bot.sh", "bot.toml", "build.sh"]
    assert source_digest_of(store.source_folder(bot.digest)) == source_digest_of(mine) == bot.source_digest
    assert json.loads((bot.folder.parent / "bot.json").read_text())["format"] == 2


def test_a_bot_that_is_not_built_keeps_the_first_format_and_is_its_own_source(store, tmp_path):
    bot = store.add(folder_of(tmp_path / "mine", TINY))
    record = json.loads((bot.folder.parent / "bot.json").read_text())
    assert record == {"format": 1, "name": "tiny", "command": ["python3", "./bot.py"], "lock": []}
    assert (store.source_folder(bot.digest), bot.source_digest) == (bot.folder, None)


def test_the_same_source_is_not_built_again_unless_its_stored_copy_is_damaged(store, source, tmp_path):
    first = store.add(source(NEVER_THE_SAME))
    packed = zip_of(tmp_path / "mine.zip", {"x/bot.toml": MANIFEST, "x/build.sh": NEVER_THE_SAME})
    assert store.add(packed, builder=Builder(BuildLimits(time_us=1))) == first
    (store.source_folder(first.digest) / "build.sh").write_text("changed")
    second = store.add(packed)
    assert (second.digest != first.digest, second.source_digest) == (True, first.source_digest)


def test_a_worker_gets_the_product_without_the_source(store, sandbox, source, tmp_path):
    bot, worker = store.add(source(NEVER_THE_SAME)), Store(tmp_path / "worker")
    worker.unpack(bot.digest, store.pack(bot.digest))
    assert worker.is_intact(bot.digest)
    assert not worker.source_folder(bot.digest).exists()
    assert printed(sandbox, worker, worker.get(bot.digest)) == "hello"


def test_a_failure_shows_what_was_printed_as_text_and_names_no_folder_of_the_host(store, source):
    said = refusal(store, source('printf "\\033[2J$PWD/bot.c:3: error\\n"; echo $HOME/x $PATH >&2; exit 1'))
    cause, error, paths = said.splitlines()
    assert (cause, error) == ('It does not build: "sh build.sh" failed.', "\\x1b[2Jbot.c:3: error")
    assert paths.startswith("~/x ")
    assert str(store.root) not in paths


@pytest.mark.parametrize(
    ("script", "limits", "cause"),
    [
        ("sleep 60", {"time_us": 200 * MILLISECOND}, "took more than 200 ms"),
        (
            "python3 -c 'import time; x = b\"x\" * 80_000_000; time.sleep(60)'",
            {"memory": 40 * MIB},
            "used more",
        ),
        ("head -c 3000000 /dev/zero > big", {"scratch": MIB}, "wrote more than 1 MiB"),
        ("head -c 3000000 /dev/zero > big", {"max_size": MIB}, "leaves too much"),
        ("seq 500000; exit 1", {}, "bytes were written in all"),
        ("ln -s /etc/passwd words", {}, "outside the bot's folder"),
        ("cd ..; mv bot old; ln -s /etc bot; exit", {}, "removed the folder in which it ran"),
        (
            "rm bot.sh; echo '#!/bin/sh' > other; exit",
            {},
            'did not make "bot.sh", which "run" names. It made "other"',
        ),
        ("echo No space left on device; exit 1", {"scratch": MIB}, "does not build"),
        ("echo 'sh: 1: sh: not found'; exit 1", {}, "does not build"),
    ],
)
def test_a_build_that_goes_too_far_is_refused(store, source, script, limits, cause):
    said = refusal(store, source(MAKES_A_BOT + script), builder=Builder(BuildLimits(**limits)))
    assert cause in said
    assert len(said) < 20_000


def test_a_pipe_that_a_build_leaves_is_not_opened(store, source):
    bot = store.add(source(MAKES_A_BOT + "mkfifo pipe; ln -s bot.sh twin; sleep 60 &"))
    assert stored_names(bot) == ["bot.sh", "bot.toml", "build.sh", "twin"]


@pytest.mark.parametrize("attempt", ["cp {secret} loot", "ln {secret} loot", "echo poison > {cache}/entry"])
def test_a_build_reaches_neither_the_league_nor_the_stores_cache(store, source, tmp_path, attempt):
    secret = folder_of(store.root.parent / "private", {"secret": "decoy"}) / "secret"
    mine = source(MAKES_A_BOT + attempt.format(secret=secret, cache=store.root / "cache"))
    assert "does not build" in refusal(store, mine)
    assert store.add(mine, builder=NO_SANDBOX)


def test_a_build_has_no_network(store, source):
    with socket.create_server(("127.0.0.1", 0)) as decoy:
        mine = source(
            f'{MAKES_A_BOT}python3 -c "import socket; socket.create_connection({decoy.getsockname()})"'
        )
        assert "Address family not supported" in refusal(store, mine)
        assert store.add(mine, builder=NO_SANDBOX)


def test_a_build_finds_nothing_of_an_earlier_one(store, source):
    script = MAKES_A_BOT + "ls -A $HOME > found; mkdir $HOME/.cache; echo poison > $HOME/.cache/entry\n#"
    for name in ("first", "second"):
        assert (store.add(source(script + name, name)).folder / "found").read_text() == "bot\n"


def test_a_slip_in_the_command_is_the_entrants_and_a_missing_compiler_the_hosts(store, source, monkeypatch):
    mine = source("no-such-cc bot.c")
    assert "no-such-cc: not found" in refusal(store, mine)
    direct = folder_of(mine.with_name("direct"), {"bot.toml": 'build = "no-such-cc bot.c"', "bot.c": ""})
    assert "neither a file of the bot nor a program of this host" in refusal(store, direct)
    monkeypatch.setattr("referee.bots.building.build.KNOWN_TOOLS", ("no-such-cc",))
    for submission in (mine, direct):
        with pytest.raises(HostError, match='needs "no-such-cc", which is not installed'):
            store.add(submission)


@pytest.mark.parametrize(
    ("complaint", "part", "to_install"),
    [
        ("the `wasm32-wasip1` target may not be installed", "wasm32-wasip1", "target wasm32-wasip1"),
        ("linker `rust-lld` not found", "host/bin/gcc-ld", "rust-llvm"),
    ],
)
def test_a_missing_part_of_a_compiler_is_the_hosts_fault(
    store, source, tmp_path, complaint, part, to_install
):
    rust = tmp_path / "rust"
    file_of(rust / "bin/rustc", f"#!/bin/sh\necho {rust}\n").chmod(0o755)
    mine, policy = source(f"echo '{complaint}'; exit 1"), DependencyPolicy(runtimes=(str(rust),))
    with pytest.raises(HostError, match=to_install):
        store.add(mine, policy)
    (rust / "lib/rustlib" / part).mkdir(parents=True)
    assert "It does not build" in refusal(store, mine, policy)


def test_a_disk_with_less_room_than_a_build_may_use_is_the_hosts_fault(store, source):
    roomy = Builder(BuildLimits(scratch=1_000_000 * GIB))
    with pytest.raises(DiskFullError, match="is full"):
        store.add(source("echo No space left on device; exit 1"), builder=roomy)


def test_a_build_that_fails_while_the_kernel_kills_for_memory_is_the_hosts_fault(store, source, monkeypatch):
    monkeypatch.setattr("referee.sandbox.watch.out_of_memory_kills", lambda: usage.out_of_memory_kills() + 1)
    with pytest.raises(HostOutOfMemoryError):
        store.add(source("exit 137"))


def test_only_what_the_build_will_make_again_is_left_out(tmp_path):
    manifest = 'build = "javac\u00a0*.java"\nrun = "java -cp lib.jar Bot"'
    kept = {
        "bot.toml": manifest,
        "Bot.java": "class Bot {}",
        "lib.jar": "PK",
        "Given.class": "",
        "vendor/Bot.o": "",
    }
    mine = folder_of(tmp_path / "mine", kept | {"out/Bot$1.class": "", "target/maven-status/x": ""})
    layout = lay_out(mine, tmp_path / "files", tmp_path / "unused", tmp_path)
    assert layout.build == ("javac", "Bot.java")
    assert [name for name, _ in stored_files(tmp_path / "files")] == sorted(kept)


def test_a_move_that_only_an_old_kernel_refuses_is_the_hosts_fault(store, source):
    mine = source(MAKES_A_BOT + "mkdir out; echo > made; ln made out/made")
    with pytest.raises(HostError, match=r"before Linux 5\.19"):
        store.add(mine, builder=Builder(isolation=OlderKernel(landlock_cap=1)))
    assert "out/made" in stored_names(store.add(mine))
