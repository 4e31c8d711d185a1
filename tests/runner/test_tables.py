import os
from contextlib import ExitStack

import pytest

from referee.base.limits import GIB, MIB, Limits
from referee.runner import tables
from referee.runner.tables import claimed_core, table_count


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


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "350000 100000"}, 3),
        ("0::/job/step", {"job/cpu.max": "200000 100000", "job/step/cpu.max": "max 100000"}, 2),
        ("0::/job/step", {"job/memory.max": "600000000", "other/memory.max": "1"}, 4),
        ("3:cpu,cpuacct:/job", {"cpu/job/cpu.cfs_quota_us": "50", "cpu/job/cpu.cfs_period_us": "10"}, 5),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": "300000000"}, 2),
    ],
)
def test_a_quota_on_our_cgroup_or_one_above_it_bounds_the_tables(
    membership, files, expected, tmp_path, monkeypatch
):
    for name, text in {"memberships": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(tables, "_CGROUPS", tmp_path)
    monkeypatch.setattr(tables, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(tables, "_cores", lambda: list(range(8)))
    assert table_count(Limits(memory=8 * MIB)) == expected


def test_a_table_needs_memory_for_each_of_its_seats(monkeypatch):
    monkeypatch.setattr(tables, "_cores", lambda: list(range(8)))
    monkeypatch.setattr(tables, "_cpu_quota", lambda: 8)
    monkeypatch.setattr(tables, "_free_memory", lambda: 13 * GIB)
    assert [table_count(Limits(memory=GIB), seats=seats) for seats in (2, 3, 4, 5)] == [6, 4, 3, 2]
