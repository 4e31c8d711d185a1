import os
from contextlib import ExitStack

from referee.base.limits import GIB, MIB, Limits
from referee.runner.capacity import claimed_core, table_count


def test_tables_are_bounded_by_cores_memory_and_the_organisers_wish():
    small = Limits(memory=8 * MIB)
    assert 1 <= table_count(small, most=1000) == table_count(small) <= len(os.sched_getaffinity(0))
    assert table_count(small, most=1) == 1
    assert table_count(Limits(memory=4096 * GIB)) == 1


def test_no_core_is_claimed_twice():
    with ExitStack() as held:
        claims = [held.enter_context(claimed_core()) for _ in range(len(os.sched_getaffinity(0)) + 1)]
    cores = [core for core in claims if core is not None]
    assert len(set(cores)) == len(cores) < len(claims)
