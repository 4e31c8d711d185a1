import os
from pathlib import Path

import pytest

from referee import api
from tests.command import referee, referee_json
from tests.records.staging import InProcess, enter, play
from tests.runner.test_match import AMPLE, write_lines_bot


@pytest.fixture
def league(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return api.League.create(tmp_path / "league")


def digests_of(league, name):
    return [one.digest for one in api.entered_bots(league).versions[name]]


def named(league, text):
    bot = api.play_match(text, "random", games=1, entered=api.entered_bots(league), venue=InProcess()).bots[0]
    return bot.name, bot.digest


def test_two_versions_of_an_entrant_meet_under_the_digests_that_are_listed(league, tmp_path):
    for act in ("sys.argv[1:] == ['--stay'] or exit(3)", "pass"):
        api.submit(league, write_lines_bot(tmp_path / "ann.py", act), check=False)
    old, new = (line.split()[0] for line in referee("bots", "ann").stdout.splitlines()[1:])
    opponents = (f"league:ann@{old[:6].upper()}", f"league:ann@{old} --stay")
    played = referee_json("match", f"league:ann@{new}", "--against", *opponents, "-n", 2, *AMPLE)
    assert played["bots"] == [f"ann@{new}", f"ann@{old}", f"ann@{old} --stay"]
    assert [match["forfeits"] for match in played["matches"]] == [[0, 2], [0, 0]]


def test_a_name_may_be_a_former_one_and_may_hold_an_at_sign(league):
    for name in ("ann", "ann@home", "O'Neil"):
        enter(league, name)
    api.rename(league, "O'Neil", "Mr O")
    (ann,), (home,), (neil,) = (digests_of(league, name) for name in ("ann", "ann@home", "Mr O"))
    assert named(league, "league:ann@home") == ("ann@home", home)
    assert named(league, f"league:ann@home@{home[:4]}") == (f"ann@home@{home[:12]}", home)
    assert named(league, f"ann@{ann}") == (f"ann@{ann[:12]}", ann)
    assert named(league, f"league:o'neil@{neil[:4]}") == (f"Mr O@{neil[:12]}", neil)
    assert named(league, "league:ann @options")[0] == "ann @options"


def test_a_version_that_is_ambiguous_unknown_or_erased_gets_its_own_message(league):
    for version in (*range(17), 0):
        enter(league, "ann", version)
    enter(league, "bob")
    digests = digests_of(league, "ann")
    assert named(league, f"league:ann@{digests[0][:12]}")[1] == digests[0]  # though it was entered twice
    shared = next(digit for digit in "0123456789abcdef" if sum(d[0] == digit for d in set(digests)) > 1)
    for text, why in (
        (f"league:ann@{shared} 3", f'"{shared}" fits the versions {shared}.* Give more digits'),
        (f"league:bob@{digests[0]}", "bob has no version .* `referee bots bob` lists"),
        ("league:bob@", 'bob has no version ""'),
        ("league:bop@1", 'no entrant "bop@1". Did you mean "bob"'),
    ):
        with pytest.raises(api.InputError, match=why):
            named(league, text)
    play(league)
    api.erase(league, "ann")
    for text in ("league:ann", f"league:ann@{digests[0][:6]} --deep"):
        with pytest.raises(api.InputError, match="was erased"):
            named(league, text)


def test_the_cache_keeps_the_last_fifty_bots_and_those_that_a_match_is_using(league):
    cache = Path(os.environ["REFEREE_CACHE"], "bots")

    def tune(so_far):
        if not so_far.score.played:
            api.play_match("bare", against=[f"bare {n}" for n in range(55)], games=1, venue=InProcess())
            assert all((cache / bot.digest).exists() for bot in so_far.bots)

    match = api.play_match("greedy 1", "random", games=1, venue=InProcess(), on_progress=tune)
    assert len(list(cache.glob("?" * 64))) == 50
    assert not any((cache / bot.digest).exists() for bot in match.bots)
