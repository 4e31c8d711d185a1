from datetime import datetime

import pytest

from referee.league.setting_values import parse_moment


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2030-01-04 18.30", "2030-01-04 18:30"),
        ("2030/1/4, 9:00", "2030-01-04 09:00"),
        ("2030-01-04 6:00 PM", "2030-01-04 18:00"),
        ("2030-01-04 12 a.m.", "2030-01-04 00:00"),
        ("2030-01-04 18", "2030-01-04 18:00"),
        ("20300104", "2030-01-04 23:59:59"),
        ("20300104T183015", "2030-01-04 18:30:15"),
        ("2030-01-04+03:00", "2030-01-04 23:59:59+03:00"),
        ("2030-01-04 18:00 UTC", "2030-01-04 18:00Z"),
        ("2030-01-04t18:00:00.5z", "2030-01-04 18:00Z"),
        ("2030-01-04 18:00 GMT+3", "2030-01-04 15:00Z"),
        ("2030-01-04 18:00-0530", "2030-01-04 23:30Z"),
        ("2030-01-04 6pm europe/moscow", "2030-01-04 15:00Z"),
        ("2030-07-04 9:00 America/New York", "2030-07-04 13:00Z"),
        ("2030-07-04 9 America/New_York", "2030-07-04 13:00Z"),
    ],
)
def test_a_time_is_read_whole(written, meant):
    assert parse_moment(written) == datetime.fromisoformat(meant).astimezone()


@pytest.mark.parametrize(
    "written",
    [
        *("31 Jan 18:00", "18:00", "2030-02-30", "2030-01-04 18,30", "2030-01-04 18.5", "2030-01-04 18-05"),
        *("2030-01-04 18:00 PM", "2030-01-04 18:00-19:00", "2030-01-04 18:00 CST", "2030-01-04 18:30.15"),
        "2030-10-27 02:30 Europe/Amsterdam",
    ],
)
def test_anything_doubtful_is_refused_with_an_example_of_a_zone(written):
    with pytest.raises(ValueError, match=r"2030-01-31 18:00 \+03:00"):
        parse_moment(written)


def test_a_misspelt_place_gets_a_suggestion():
    with pytest.raises(ValueError, match='Did you mean "Europe/Moscow"'):
        parse_moment("2030-01-04 18:00 Europe/Moskow")
