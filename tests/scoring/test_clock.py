import pytest

from referee.scoring.clock import NO_CLOCK, Timing
from referee.sdk.practice import Clock

CLOCK = Clock(move_time_us=100, bank_us=500)


@pytest.mark.parametrize(
    ("timing", "charged"),
    [(Timing(90, 10), 90), (Timing(90, 10, 50), 40), (Timing(90, 70, 50), 70), (Timing(90, 200), 200)],
)
def test_the_charge_is_wall_time_less_the_hosts_and_never_less_than_cpu_time(timing, charged):
    assert timing.charged_us == charged


@pytest.mark.parametrize(
    ("bank", "charged", "left", "is_late"),
    [
        (500, 0, 500, False),
        (500, 100, 500, False),
        (500, 101, 499, False),
        (500, 600, 0, False),
        (500, 601, 0, True),
        (0, 100, 0, False),
        (0, 101, 0, True),
    ],
)
def test_the_bank_pays_for_overruns_and_never_grows(bank, charged, left, is_late):
    assert CLOCK.bank_after(bank, charged) == left
    assert CLOCK.is_late(bank, charged) is is_late


def test_with_no_clock_nobody_is_late():
    assert NO_CLOCK.allowed_us(0) is None
    assert not NO_CLOCK.is_late(0, 10**15)


def test_a_spent_bank_is_not_the_same_as_no_clock():
    assert Clock(move_time_us=0, bank_us=5).is_late(0, 1)


@pytest.mark.parametrize(("move_time", "bank"), [(100, 0), (0, 100), (100, 100)])
def test_either_time_alone_makes_a_clock(move_time, bank):
    assert Clock(move_time, bank).allowed_us(bank) == move_time + bank


def test_the_default_clock_is_the_manuals_and_cannot_be_changed():
    assert Clock() == Clock(move_time_us=1_000_000, bank_us=5_000_000, start_time_us=10_000_000)
    with pytest.raises(AttributeError):
        CLOCK.bank_us = 0
