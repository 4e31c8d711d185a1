import math

import pytest

from benchmarks.statistics_check import match_coverage, sprt_errors
from referee.api import InputError, Sprt
from referee.scoring.statistics import Estimate, Hypothesis, Pairs


def near(expected):
    """The reference values are those of fastchess's tests, which hold to 1%."""
    return pytest.approx(expected, rel=0.01)


def test_elo_has_the_reference_values():
    ahead = Pairs((34, 54, 63, 64, 75)).estimate()
    assert (ahead.elo, ahead.error) == near((55.58, 27.65))
    assert (ahead.normalised_elo, ahead.normalised_error) == near((57.94, 28.28))
    behind = Pairs((332, 433, 498, 333, 334)).estimate()
    assert (behind.elo, behind.error, behind.superiority) == near((-8.64, 10.33, 0.0505))


@pytest.mark.parametrize(
    ("counts", "sprt", "llr"),
    [
        ((223, 9863, 21279, 10037, 246), Sprt(0.5, 2.5), -3.07),
        ((871, 26175, 55983, 26678, 821), Sprt(0, 2), -4.98),
    ],
)
def test_the_sprt_has_the_reference_values(counts, sprt, llr):
    assert sprt.llr(Pairs(counts)) == near(llr)
    assert sprt.bounds == near((-2.944, 2.944))
    assert sprt.accepted(Pairs(counts)) is Hypothesis.H0


def test_pairs_that_all_end_alike_claim_no_interval():
    assert Pairs().estimate() is None
    assert Pairs((0, 0, 9, 0, 0)).estimate() == Estimate(0)
    assert Pairs((0, 0, 0, 0, 9)).estimate() == Estimate(near(1200))


@pytest.mark.parametrize(
    ("counts", "stronger"),
    [
        ((0, 0, 1, 0, 2), None),
        ((0, 0, 0, 0, 10), 0),
        ((0, 0, 50, 0, 0), None),
        ((10, 0, 25, 0, 15), None),
        ((20, 0, 25, 0, 5), 1),
    ],
)
def test_a_bot_is_called_stronger_only_on_enough_evidence(counts, stronger):
    assert Pairs(counts).stronger() == stronger


@pytest.mark.parametrize(("points", "accepted"), [(0, Hypothesis.H0), (1, Hypothesis.H0), (2, Hypothesis.H1)])
def test_the_sprt_stops_for_sweeps_and_for_twins_but_not_at_once(points, accepted):
    pairs = Pairs()
    while not Sprt().accepted(pairs):
        pairs = pairs.after(points)
    assert Sprt().accepted(pairs) is accepted
    assert 40 < pairs.total < 60


@pytest.mark.parametrize("counts", [(500_000, 0, 0, 0, 0), (0, 0, 0, 0, 500_000)])
def test_the_llr_is_finite_at_the_limits(counts):
    assert math.isfinite(Sprt(-1000, 1000).llr(Pairs(counts)))


@pytest.mark.parametrize(
    "settings", [{"elo0": 20}, {"elo1": math.nan}, {"elo1": 1e9}, {"alpha": 0}, {"beta": 0.5}]
)
def test_a_senseless_test_is_refused(settings):
    with pytest.raises(InputError):
        Sprt(**settings)


def test_a_match_covers_the_true_lead_95_times_in_100():
    assert 0.925 < match_coverage(50, games=200, matches=1000).share < 0.97


@pytest.mark.parametrize("truth", Hypothesis)
def test_the_sprt_errs_about_as_often_as_it_says(truth):
    errors, _ = sprt_errors(Sprt(0, 150), truth, tests=300)
    assert 0.01 < errors.share < 0.08
