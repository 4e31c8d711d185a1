"""What the manual promises to programs stays true. The lists beside this file are only ever added to."""

import shutil

import pytest

from referee import api, durak, sdk
from tests.release import attributes
from tests.release.names import broken_promises
from tests.release.samples import TERM
from tests.release.surface import flags, json_fields, promised
from tests.release.values import LEAGUES, differences, promised_values


def test_every_public_name_is_there_and_takes_the_promised_calls():
    assert list(broken_promises(promised("names"))) == []


def test_the_sdk_hands_on_the_rules_own_classes():
    shared = set(sdk.__all__) & set(durak.__all__)
    assert {name for name in shared if getattr(sdk, name) is getattr(durak, name)} == shared != set()


def test_every_failure_is_a_referee_error():
    for kind in (api.InputError, api.RefusalError, api.HostError):
        assert issubclass(kind, api.RefereeError)


def test_the_commands_and_flags_are_those_that_were_promised():
    offered = set(flags())
    assert set(promised("flags")) - offered == set()
    assert offered - set(promised("flags")) == set(), "Record them with: python -m tests.release.surface"


def test_every_promised_json_field_is_still_printed(tmp_path):
    assert "night .series[].games[].replay" in promised("json")
    assert set(promised("json")) - set(json_fields(tmp_path)) == set()


def test_what_the_public_functions_return_has_every_promised_attribute(tmp_path):
    results = attributes.results(tmp_path)
    assert set(results) == {line.partition(":")[0] for line in promised("attributes")}
    assert list(attributes.missing(results, promised("attributes"))) == []


@pytest.mark.parametrize("league", LEAGUES)
def test_a_stored_league_gives_the_promised_values(league, tmp_path):
    given = dict(LEAGUES[league](tmp_path.resolve()))
    assert set(given) == set(promised_values(league)), "Record them with: python -m tests.release.surface"
    assert list(differences(promised_values(league), given)) == []


def test_python_gets_the_same_values_as_the_json(tmp_path):
    league = api.League(shutil.copytree(TERM / "league", tmp_path / "league"))
    values = promised_values("term")
    season, table = values["standings --season --json"], api.season_table(league)
    for expected, given in (
        (season["standings"], table.standings),
        (season["ratings"], table.ratings),
        (values["grades --json"]["people"], api.grades(league).people),
        (values["roster --json"]["people"], api.list_roster(league)),
    ):
        assert list(differences(expected, given)) == []
