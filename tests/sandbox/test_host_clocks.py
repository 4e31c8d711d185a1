"""Time that a hypervisor takes, decided from given readings: no test can have any taken."""

import time
from types import SimpleNamespace

import pytest

from referee.sandbox import stopwatch
from referee.sandbox.procfs import ThreadTimes
from referee.sandbox.stopwatch import counts_stolen_time_as_cpu

METAL, GUEST = b"flags\t: fpu sse2 lahf_lm\n", b"flags\t: fpu sse2 hypervisor lahf_lm\n"
NO_STEAL, STEAL = (b"cpu  43913 0 10613 41290 2238 0 238 %d 0 0\ncpu0 1" % ticks for ticks in (0, 1056))
DEDUCTS, IGNORES = b"CONFIG_PARAVIRT_TIME_ACCOUNTING=y\n", b"# CONFIG_PARAVIRT_TIME_ACCOUNTING is not set\n"
MS = 10**6


@pytest.mark.parametrize(
    ("facts", "is_counted"),
    [
        ((METAL, NO_STEAL, IGNORES), False),
        ((GUEST, STEAL, DEDUCTS), False),
        ((GUEST, STEAL, b""), False),
        ((GUEST, NO_STEAL, DEDUCTS), True),
        ((GUEST, STEAL, IGNORES), True),
        ((b"Features\t: fp asimd\n", STEAL, IGNORES), True),
        ((b"", b"", b""), False),
    ],
)
def test_stolen_time_passes_for_cpu_time_unless_it_is_reported_and_deducted(facts, is_counted):
    assert counts_stolen_time_as_cpu(*facts) is is_counted


@pytest.mark.parametrize(
    ("is_hidden", "stalled_ms", "referee_waits", "charged_ms"),
    [(True, 900, False, 100), (False, 900, False, 1000), (True, 0, False, 1000), (True, 900, True, 1000)],
    ids=["stolen", "a kernel that would have said so", "no stall", "the bot held the referee up"],
)
def test_a_second_on_the_cpu_clock_is_charged_less_what_was_stolen(
    is_hidden, stalled_ms, referee_waits, charged_ms, monkeypatch
):
    monkeypatch.setattr(stopwatch, "hides_stolen_time", lambda: is_hidden)
    monkeypatch.setattr(time, "monotonic_ns", lambda: MS)
    processes = SimpleNamespace(threads=[], hides_cpu=False, refresh=lambda: None, cpu_ns=lambda: 0)
    files = SimpleNamespace(times=lambda _: ThreadTimes())
    watch = stopwatch.Stopwatch(processes, files, MS)
    watch.start()
    processes.cpu_ns = lambda: 1000 * MS
    files.times = lambda _: ThreadTimes(waited_ns=900 * MS * referee_waits)
    assert watch.stop(1001 * MS, stalled_ms * MS, None).charged_us == charged_ms * 1000
