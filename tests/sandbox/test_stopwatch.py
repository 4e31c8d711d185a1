import time
from types import SimpleNamespace

import pytest

from referee.sandbox import stopwatch
from referee.sandbox.procfs import ThreadTimes
from referee.sandbox.stopwatch import HostTime, Span, counts_stolen_time_as_cpu

READY, READY_THROUGHOUT, ASLEEP, PERHAPS_ASLEEP, END = (
    lambda host_time: host_time.found_ready(throughout=False),
    lambda host_time: host_time.found_ready(throughout=True),
    lambda host_time: host_time.found_asleep(),
    lambda host_time: host_time.found_asleep(for_certain=False),
    lambda host_time: None,
)

# A step is (wall, CPU, waited, stalled) in milliseconds, and what the look found. Then comes
# the host's share.
TURNS = {
    "a wait is the host's": ([((10, 4, 6, 0), END)], 6),
    "without evidence it was sleep": ([((10, 4, 0, 0), END)], 0),
    "waits side by side fill only the time not run": ([((10, 4, 60, 0), END)], 6),
    "later waits do not buy sleep back": ([((50, 1, 0, 0), ASLEEP), ((5, 1, 60, 0), END)], 4),
    "a wait in progress counts when it ends": ([((10, 1, 0, 0), READY), ((5, 1, 13, 0), END)], 13),
    "only one span stays open": ([((9, 1, 0, 0), READY), ((3, 1, 0, 0), READY), ((1, 1, 50, 0), END)], 3),
    "a doubtful look leaves its span open": ([((10, 1, 0, 0), PERHAPS_ASLEEP), ((1, 1, 9, 0), END)], 9),
    "a thread that was ready throughout did not sleep": ([((10, 4, 0, 0), READY_THROUGHOUT)], 6),
    "a stall is the host's though the tree slept": ([((500, 0, 0, 490), ASLEEP)], 490),
    "a stall does not cover what the tree computed": ([((500, 100, 0, 490), ASLEEP)], 400),
    "an idle wake-up earns nothing": ([((5, 0, 0, 0), READY_THROUGHOUT), ((5, 0.02, 4, 0), ASLEEP)], 0),
    "a wait before real work counts": ([((5, 0, 0, 0), READY_THROUGHOUT), ((5, 1, 4, 0), ASLEEP)], 9),
    "many small steps are work": ([((5, 0.02, 4, 0), ASLEEP)] * 10, 8),
}


@pytest.mark.parametrize(("steps", "host_ms"), TURNS.values(), ids=TURNS)
def test_the_hosts_share_of_a_turn(steps, host_ms):
    host_time = HostTime()
    for milliseconds, found in steps:
        host_time.enter(Span(*(round(value * 1e6) for value in milliseconds)))
        found(host_time)
    assert host_time.host_ns == host_ms * 10**6


def test_time_is_in_doubt_only_while_a_thread_may_be_waiting():
    host_time = HostTime()
    host_time.enter(Span(wall_ns=9000, cpu_ns=1000))
    host_time.found_ready(throughout=False)
    assert host_time.doubtful_ns == 8000
    host_time.enter(Span(wall_ns=1000, cpu_ns=0))
    host_time.found_asleep()
    assert host_time.doubtful_ns == 0


# Time that a hypervisor takes, decided from given readings: no test can have any taken.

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
