import pytest

from referee.base.units import format_duration, format_size, parse_duration, parse_size


@pytest.mark.parametrize(
    ("text", "microseconds"),
    [
        ("500ms", 500_000),
        ("0.5 s", 500_000),
        (" .5S ", 500_000),
        ("2 Seconds", 2_000_000),
        ("250µs", 250),
        ("1\u00a0min", 60_000_000),
        ("1h30m", 5_400_000_000),
        ("0", 0),
    ],
)
def test_a_duration_is_read_as_people_write_it(text, microseconds):
    assert parse_duration(text) == microseconds


@pytest.mark.parametrize(
    ("text", "size"),
    [("1 GB", 10**9), ("1gib", 2**30), ("512M", 2**29), ("1.5 KiB", 1536), ("64 bytes", 64)],
)
def test_a_size_is_read_as_people_write_it(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("500", "has no unit"),
        ("0.5", "has no unit"),
        ("1,500 ms", "has a comma"),
        ("-1s", "is not a duration"),
        ("1 GB", "is not a duration"),
        ("1s 5", "is not a duration"),
        ("1e3s", "is not a duration"),
        ("", "is not a duration"),
        ("1s" * 1000, "is not a duration"),
    ],
)
def test_an_unclear_duration_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_duration(text)


def test_durations_and_sizes_are_shown_to_about_three_digits():
    times = [412, 999.7, 25_340, 999_800, 1_310_000, 120e6, 250e6, 7500e6]
    shown = ["412 µs", "1 ms", "25.3 ms", "1 s", "1.31 s", "2 min", "4 min 10 s", "2 h 5 min"]
    assert list(map(format_duration, times)) == shown
    assert list(map(format_size, [512, 24_536_678, 2**30])) == ["512 B", "23.4 MiB", "1 GiB"]
