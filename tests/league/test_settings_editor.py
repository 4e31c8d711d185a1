import re

import pytest

from referee.api import InputError, League
from referee.league.settings_editor import change_settings, written_values
from referee.scoring.marks import Scale


@pytest.fixture
def league(tmp_path):
    return League.create(tmp_path)


def text_of(league):
    return (league.folder / "league.toml").read_text()


def comments_in(text):
    return [re.split(r"#\s*", line)[-1] for line in text.splitlines() if "#" in line]


def test_every_comment_stays_through_changes_additions_and_removals(league):
    before = text_of(league)
    changes = {"series.points": 3, "schedule.cron": "0 19 * * THU", "rules.pile_on": True, "night.legs": None}
    change_settings(league, changes, {"greedy": {"points": 60.0, "from": 0.2, "to": 0.6}})
    settings, after = league.settings(), text_of(league)
    assert (settings.points, settings.timetable.cron, settings.conditions.rules.pile_on) == (
        3,
        "0 19 * * THU",
        True,
    )
    assert settings.marks == {"greedy": Scale(60, 0.2, 0.6)}
    assert sorted(comments_in(after)) == sorted(comments_in(before))
    assert re.search(r"^points = 3 +# games that a bot must win$", after, re.MULTILINE)
    assert "\n# legs = 1   # how often" in after


@pytest.mark.parametrize(
    "written",
    [
        "[Clock]\nMove-Time = '2s'  # ours\n[marks]\nold = { points = 1 }  # gone\ngreedy = { Points = 2 }\n",
        "clock.move_time = '2s'  # ours\nclock.bank = '5s'\nmarks.greedy.points = 2\nmarks.old.points = 1\n",
        "clock = { move_time = '2s' }  # ours\nmarks = { old = { points = 1 } }\n",
        "[marks.greedy]\npoints = 2\n[clock]\nmove_time = '2s'  # ours\n[marks.old]\npoints = 1\n",
        "# ours\nclock.move_time = '2s'",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_changed_however_it_was_written(league, written, encoding):
    (league.folder / "league.toml").write_text(written, encoding, newline="\r\n")
    assert written_values(league)["clock.move_time"] == "2s"
    changes = {"clock.move_time": "300ms", "clock.start_time": "3s", "series.points": 2}
    change_settings(league, changes, {"greedy": {"points": 5, "to": 0.5}, "a.b c": {"points": 1}})
    settings, clock = league.settings(), league.settings().conditions.clock
    assert (clock.move_time_us, clock.start_time_us, settings.points) == (300_000, 3_000_000, 2)
    assert settings.marks == {"greedy": Scale(5, 0, 0.5), "a.b c": Scale(1)}
    assert "# ours" in text_of(league)


@pytest.mark.parametrize(
    ("changes", "marks", "message"),
    [
        ({"series.points": 2, "clock.bank": "soon"}, None, r"\[clock\] bank"),
        ({"entries.close": "2h before"}, None, "needs a cron"),
        ({"rules.teams": True, "rules.players": 3}, None, r"\[rules\]"),
        ({}, {"greedy": {"points": 5, "from": 0.9, "to": 0.1}}, "`from` below `to`"),
        ({}, {f"bot-{number:060}": {"points": 1} for number in range(900)}, "too long"),
    ],
)
def test_a_mistake_changes_nothing(league, changes, marks, message):
    before = text_of(league)
    with pytest.raises(InputError, match=message):
        change_settings(league, changes, marks)
    assert text_of(league) == before
