from collections import Counter

import pytest

from referee.api import InputError
from referee.durak import Rules
from referee.scoring.formats import Format, FormatKind
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.series import GameResult, Reason
from referee.scoring.statistics import share_interval
from tests.scoring.nights import names


def played(entrants, schedule, sides, house=()):
    """The name that sorts first wins."""
    scoreboard = Scoreboard(entrants, schedule, 1, rules=Rules(players=sides), house=house)
    while waiting := scoreboard.open_series():
        places = tuple(sorted(waiting[0].bots).index(bot) + 1 for bot in waiting[0].bots)
        result = GameResult(1, 1, 0, places.index(1), Reason.PLAYED_OUT, places if sides > 2 else ())
        scoreboard.record(waiting[0].id, result)
    return scoreboard


@pytest.mark.parametrize(
    ("schedule", "sides"),
    [
        (Format(legs=2), 2),
        (Format(FormatKind.SWISS, play_off=2), 2),
        (Format(FormatKind.KNOCKOUT), 2),
        (Format(FormatKind.GAUNTLET, challenger="003"), 2),
        (Format(), 3),
        (Format(FormatKind.SWISS), 5),
    ],
)
def test_house_bots_meet_everyone_alike_and_change_nothing(schedule, sides):
    field, house = names(7), ["000", "weak"]
    plain, with_house = played(field, schedule, sides), played(sorted(field + house), schedule, sides, house)
    assert with_house.standings() == plain.standings()
    assert {one: with_house.series[one] for one in plain.series} == plain.series
    assert len(with_house.series) == with_house.expected_series
    extra = [series.bots for one, series in with_house.series.items() if one not in plain.series]
    meetings = Counter((first, bot) for first, *others in extra for bot in others)
    assert meetings == {(first, bot): sides - 1 for first in house for bot in field}


@pytest.mark.parametrize(
    ("entrants", "schedule", "complaint"),
    [
        ("ha", Format(), "besides the house"),
        ("hab", Format(FormatKind.GAUNTLET, challenger="h"), "house bot"),
    ],
)
def test_a_house_bot_makes_up_no_field(entrants, schedule, complaint):
    Scoreboard(entrants, schedule, 1)
    with pytest.raises(InputError, match=complaint):
        Scoreboard(entrants, schedule, 1, house=["h"])


def test_the_interval_of_a_share_is_wilsons():
    """Newcombe (1998), table I, method 3."""
    assert share_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert share_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
