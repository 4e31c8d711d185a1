import pytest

from referee.sandbox.stopwatch import HostTime, Span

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
