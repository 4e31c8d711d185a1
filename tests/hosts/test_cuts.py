"""Kills a guest in the middle of a term's work, and asks after each boot for all that was acknowledged.

A moment is a count of the disk's writes, so that few fall in the long stretches in which nothing is at stake.
The guest loses its memory. Its disk keeps every write that it was handed, flushed or not.
"""

import json
import random
import threading
import time

import pytest

from tests.hosts.league import SMALL_BOT, json_of

pytestmark = pytest.mark.hosts

STEPS = ("submit", "upload", "play", "rule", "back_up")
CUTS_OF_EACH = 5
AT_THE_END = 0.2
"""The share of cuts that come just as the work is acknowledged."""

# Linux writes back by the clock. Here little is done in that time, so the clock is made as much slower.
LAZY_DISK = "mount -o remount,commit=150 /home; sysctl vm.dirty_expire_centisecs=90000"


class Term:
    def __init__(self, guest):
        self.guest, self.facts = guest, []

    def _start(self, *steps):
        """Yields each fact as the guest tells it, until the steps are done or the guest is off."""
        self.guest.run(LAZY_DISK, "root")
        self.guest.write("/tmp/facts.json", json.dumps(self.facts))
        self.guest.start(f"python -m tests.hosts.inside.term /tmp/facts.json {' '.join(steps)}", "durak")
        other_lines = []
        while isinstance(message := self.guest.next_message(), str):
            if not message.startswith("{"):
                other_lines.append(message)
            else:
                self.facts.append(json.loads(message))
                yield self.facts[-1]
        assert not message, "".join(other_lines)

    def run(self, *steps):
        """How many writes the disk had for each step that was begun."""
        counts = [self.guest.disk_writes() for fact in self._start(*steps) if fact.keys() & {"begun", "done"}]
        return [done - begun for begun, done in zip(counts[::2], counts[1::2], strict=True)]

    def cut(self, step, writes):
        """Recover, and cut the step after that many writes or at its end. True if it had ended."""
        ended = threading.Event()

        def cut_when_due():
            due = self.guest.disk_writes() + writes
            while self.guest.disk_writes() < due and not ended.is_set():
                time.sleep(0.003)
            self.guest.cut_power()

        cutter = threading.Thread(target=cut_when_due, daemon=True)
        for fact in self._start("recover", step, "wait"):
            if "begun" in fact:
                cutter.start()
            elif "done" in fact:
                ended.set()
        cutter.join()
        self.guest.boot()
        return ended.is_set()


@pytest.mark.parametrize("seed", [1, 2])
def test_all_that_was_acknowledged_survives_25_power_cuts(boot, seed):
    term, chance = Term(boot()), random.Random(seed)
    term.run("set_up")
    usual_writes = dict(zip(STEPS, term.run(*STEPS), strict=True))
    for step in chance.sample(STEPS * CUTS_OF_EACH, len(STEPS) * CUTS_OF_EACH):
        writes = float("inf") if chance.random() < AT_THE_END else chance.randint(1, usual_writes[step])
        has_ended = term.cut(step, writes)
        print(
            f"{step}: cut", "at its end" if has_ended else f"at write {writes} of some {usual_writes[step]}"
        )
    term.run("recover", "play", "recover")
    assert any("resumed" in fact for fact in term.facts)


@pytest.mark.parametrize(("prelude", "is_kept"), [("pass", True), ("os.fsync = lambda _: None", False)])
def test_a_cut_takes_a_bot_that_has_its_receipt_unless_it_was_synced(boot, prelude, is_kept):
    guest = boot()
    guest.write("ann.py", SMALL_BOT)
    guest.run("referee init; sync")
    guest.run(LAZY_DISK, "root")
    start = f"import os; {prelude}; from referee.cli.main import main; main()"
    assert "Receipt" in guest.run(f"python -c '{start}' submit ann.py --no-check")
    guest.cut_power()
    guest.boot()
    assert [bot["name"] for bot in json_of(guest, "bots")["bots"]] == ["ann"]
    assert (guest.attempt("cat league/bots/*/files/*.py")[1] == SMALL_BOT) == is_kept
