import re
from datetime import UTC, datetime

import pytest

from referee.api import InputError, League
from referee.durak import Beats, Ending, Rules
from referee.league.settings import Settings, settings_for
from referee.scoring.formats import Format
from referee.sdk.practice import Clock


def settings_from(folder, text, *overrides):
    (folder / "league.toml").write_bytes(text.encode())
    return League(folder).settings(overrides)


def test_the_file_that_init_writes_holds_the_defaults(tmp_path):
    assert League.create(tmp_path).settings() == Settings() == settings_for(tmp_path / "no league")


def test_every_example_in_that_file_is_a_valid_setting(tmp_path):
    League.create(tmp_path)
    text = re.sub(r"^# (\w+ = )", r"\1", (tmp_path / "league.toml").read_text(), flags=re.MULTILINE)
    settings = settings_from(tmp_path, text)
    assert settings.schedule == Format(rounds=7, play_off=4, challenger="greedy")
    assert (settings.best_nights, settings.conditions.rules.attack_limit) == (8, 6)
    assert settings.entries_close == datetime(2030, 1, 31, 17, tzinfo=UTC)
    assert str(settings.timetable) == "0 19 * * THU in Europe/Amsterdam"


def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path):
    settings = settings_from(
        tmp_path,
        '\ufeff[Clock]\r\n\r\nMove-Time = "0.5 S"\r\nBANK = 0\r\n[LIMITS]\r\nmemory = "512m"\r\n'
        '[rules]\r\nbeats = "Any_Higher"\r\nending = "DRAW"\r\npile_on = "Yes"\r\nattack_limit = "None"\r\n'
        "[season]\r\nname = 2031\r\n[entries]\r\nclose = 2031-01-31T18:00:00Z\r\n",
    )
    assert settings.conditions.clock == Clock(move_time_us=500_000, bank_us=0)
    assert settings.conditions.limits.memory == 512 * 2**20
    assert settings.conditions.rules == Rules(Beats.ANY_HIGHER, Ending.DRAW, None, True)
    assert (settings.season, settings.entries_close) == ("2031", datetime(2031, 1, 31, 18, tzinfo=UTC))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[clock]\nmove_tiem = "1s"', '[clock]: unknown key "move_tiem". Did you mean "move_time"?'),
        ("[clok]", 'unknown key "clok". Did you mean "clock"?'),
        ('move_time = "1s"', '"move_time" belongs under [clock].'),
        ('[clock]\nmemory = "1G"', '"memory" belongs under [limits].'),
        ("[clock]\nmove_time = 500", '[clock] move_time: "500" has no unit.'),
        ("[limits]\nmemory = 1024", '[limits] memory: "1024" has no unit.'),
        ("[clock]\nmove_time = 500ms", "Put text, times and sizes in quotes"),
        ("[clock]\nmove_time = “1s”", "Use straight quotes"),
        ("[rules]\npile_on = True", "Write true and false in lower case."),
        ('[clock]\nmove_time = "0s"', "is out of range. Choose from 1 ms to 1 h."),
        ('[rules]\nbeats = "any-hihger"', 'Did you mean "any-higher"?'),
        ("[series]\npoints = 2.5", '"2.5" is not a whole number from 1 to 100.'),
        ("[series]\npoints = true", "is not a whole number"),
        ("[series]\npoints = 3\nPoints = 4", '"points" is given twice.'),
        ("[rules]\nplayers = 6", '[rules] players: "6" is not a whole number from 2 to 5.'),
        ("[rules]\nplayers = 3\nteams = true", "[rules]: teams need players = 4."),
        ('[rules]\npreset = "perevodnoy"\nteams = true', "teams cannot be played with transfer"),
        ('[rules]\npreset = "podkidnoi"', 'Did you mean "podkidnoy"?'),
        ("clock = 1", "clock is a section."),
        ('[entries]\nclose = "01/02/2031"', "with the year first"),
        ('[dependencies]\nindexes = ["example.org"]', "is not an address"),
        ('[season]\nname = "\\u001b[2J"', "holds a control character"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * 70_000, "larger than 64 KiB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_file_and_its_remedy(tmp_path, text, message):
    with pytest.raises(InputError) as refusal:
        settings_from(tmp_path, text)
    assert "league.toml" in str(refusal.value)
    assert message in str(refusal.value)


def test_an_override_beats_the_file_with_or_without_its_section(tmp_path):
    overrides = ("clock.move_time=200ms", "Format = Swiss", "pile-on=true", "attack_limit=none")
    settings = settings_from(
        tmp_path, '[clock]\nmove_time = "2s"\nbank = "3s"\n[rules]\nattack_limit = 6', *overrides
    )
    assert settings.conditions.clock == Clock(move_time_us=200_000, bank_us=3_000_000)
    assert settings.conditions.rules == Rules(pile_on=True)
    assert settings.schedule.kind == "swiss"


def test_a_preset_takes_effect_in_the_file_that_init_writes(tmp_path):
    League.create(tmp_path)
    text = (tmp_path / "league.toml").read_text().replace('preset = "classic"', 'preset = "Podkidnoy"')
    rules = settings_from(tmp_path, text, "teams=yes").conditions.rules
    assert rules == Rules(ending="draw", attack_limit=6, pile_on=True, players=4, teams=True)


def test_a_key_wins_over_the_preset_beside_it_and_an_override_over_the_file(tmp_path):
    text = '[rules]\npile_on = false\npreset = "perevodnoy"\nplayers = 3'
    assert not settings_from(tmp_path, text).conditions.rules.pile_on
    rules = settings_for(tmp_path, ["attack_limit=4", "preset=podkidnoy"]).conditions.rules
    assert rules == Rules(ending="draw", attack_limit=4, pile_on=True, players=3)


def test_not_last_is_kept_only_among_three_or_more_sides(tmp_path):
    tables = ("players=2", "teams=true", "players=3")
    points = [settings_for(tmp_path, ["point=not-last", table]).point for table in tables]
    assert points == ["first-out", "first-out", "not-last"]


@pytest.mark.parametrize(
    ("override", "message"),
    [("bank", "write KEY=VALUE"), ("bnak=1s", 'Did you mean "bank"'), ("bank=5", "has no unit")],
)
def test_a_bad_override_is_named(tmp_path, override, message):
    with pytest.raises(InputError, match=f"^--set.*{message}"):
        settings_for(tmp_path, [override])
