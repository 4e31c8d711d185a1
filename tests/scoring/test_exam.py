"""An exam's schedule."""

from collections import defaultdict

import pytest

from referee.durak import Rules
from referee.scoring.formats import Format, FormatKind
from referee.scoring.match_schedule import deal_of, seating_of
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.series import GameResult, MisfitError, Reason

HOUSE = ["greedy", "search"]


def exam(bots, games, players=2, house=HOUSE):
    return Scoreboard(
        [*bots, *house], Format(FormatKind.EXAM, games=games), 5, rules=Rules(players=players), house=house
    )


@pytest.mark.parametrize("players", [2, 3, 4, 5])
@pytest.mark.parametrize("games", [2, 7, 200, 601])
def test_everyone_plays_each_deal_from_each_seat_as_in_a_match_and_no_process_sees_one_twice(players, games):
    night, seats = exam(["ann", "bob"], games, players), defaultdict(list)
    for series in night.series.values():
        (bot,), (house,) = (set(series.bots) - set(HOUSE), set(series.bots) & set(HOUSE))
        deals = [deal_of(game, players) for game in series.numbers]
        assert len(set(deals)) == len(deals) <= 50
        assert {seating_of(game, players).index(0) for game in series.numbers} == {series.bots.index(bot)}
        for deal in deals:
            seats[bot, house, deal].append(series.bots.index(bot))
    assert len(seats) == 2 * 2 * -(-games // players)
    assert all(sorted(each) == list(range(players)) for each in seats.values())
    assert night.expected_series == len(night.series)


def test_a_failed_start_or_a_long_lead_ends_no_series():
    night = exam(["ann"], 40, house=["greedy"])
    for game in range(1, 41, 2):
        assert night.series["exam-1-1"].next_game() == (game, 1, None)
        night.record("exam-1-1", GameResult(game, 1, 0, 1, Reason.NO_START))
    assert (night.series["exam-1-1"].is_over, night.series["exam-1-1"].score) == (True, (0, 20))


@pytest.mark.parametrize(
    ("bots", "house", "games", "said"),
    [
        (["ann", "bob"], [], 200, "needs a house bot"),
        ([], HOUSE, 200, "a bot besides the house bots"),
        (["ann"], HOUSE, 10**12, "from 1 to 10,000"),
        (["ann"], HOUSE, None, "from 1 to 10,000"),
        ([f"bot {number}" for number in range(101)], HOUSE, 10_000, "2,020,000 games"),
    ],
)
def test_one_that_cannot_be_held_is_refused(bots, house, games, said):
    with pytest.raises(MisfitError, match=said):
        exam(bots, games, house=house)
