"""A .wasm file's way into the store, and the door of a league that charges by fuel."""

import pytest
from wasmtime import Engine, Module, wat2wasm

from referee.api import HostError, RefusalError, Venue
from referee.bots.policy import Builder, BuildLimits
from referee.bots.store import Store
from referee.bots.wasm import program
from referee.records.lines import Conditions
from referee.runner.check import check_bot
from tests.bots.wasm.modules import write_bot
from tests.command import referee, referee_json

ONLY_WASM = "only WebAssembly bots can play"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("store"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\0asm\1\0\0\0\xff", "cannot be compiled"),
        (b"\0asm\x0d\0\1\0", "WASI preview 2"),
        (wat2wasm('(module (import "env" "f" (func)))'), "imports .env.f."),
        (wat2wasm("(module)"), "no _start"),
        (Module(Engine(), "(module)").serialize(), "is not WebAssembly"),
    ],
    ids=["damaged", "component", "for a browser", "library", "compiled by the entrant"],
)
def test_what_is_no_wasi_command_is_refused(store, tmp_path, content, cause):
    (tmp_path / "bot.wasm").write_bytes(content)
    with pytest.raises(RefusalError, match=cause):
        store.add(tmp_path / "bot.wasm")


def test_compiling_has_limits_and_is_done_once(store, tmp_path):
    bot, hasty = write_bot(tmp_path / "bot.wasm", "(nop)"), Builder(BuildLimits(time_us=10_000))
    with pytest.raises(RefusalError, match="takes more than 10 ms"):
        store.add(bot, builder=hasty)
    assert store.add(bot).digest == store.add(bot, builder=hasty).digest


def test_a_worker_compiles_for_itself_and_imports_nothing_of_the_bots(store, tmp_path):
    (folder := tmp_path / "bot").mkdir()
    write_bot(folder / "main.wasm")
    (folder / "bot.toml").write_text('run = "wasmtime run main.wasm"')
    (folder / "wasmtime.py").write_text("raise SystemExit(9)")
    digest = store.add(folder).digest
    worker = Store(tmp_path / "worker")
    worker.unpack(digest, store.pack(digest))
    assert not list(worker.root.glob("cache/wasm-*"))
    assert check_bot(worker, digest, Conditions(), Venue()).passed


def test_a_missing_extra_is_the_hosts_fault(store, tmp_path, monkeypatch):
    monkeypatch.setattr(program, "WASMTIME", "no-such-package")
    with pytest.raises(HostError, match=r"\.\[wasm\]"):
        store.add(write_bot(tmp_path / "bot.wasm"))


def test_a_league_under_fuel_takes_only_webassembly(tmp_path):
    referee_json("init", "league", cwd=tmp_path)
    referee_json("submit", "greedy", write_bot(tmp_path / "small.wasm"), "--no-check", cwd=tmp_path)
    (tmp_path / "league" / "league.toml").write_text('[clock]\nmeter = "fuel"\n')
    match = ["match", "greedy", "random", "--set", "meter=fuel"]
    for command in (["submit", "counter", "--no-check"], ["check", "greedy"], match, ["night"]):
        done = referee(*command, cwd=tmp_path)
        assert done.returncode, command
        assert ONLY_WASM in " ".join((done.stdout + done.stderr).split()), command
        assert ("withdraw" in done.stdout + done.stderr) == (command == ["night"])
    assert not list(tmp_path.glob("league/nights/*"))
