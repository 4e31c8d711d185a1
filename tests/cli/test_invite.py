from tests.command import referee, referee_json, refusal_of
from tests.league.staging import holder_of, make_league
from tests.organiser import invite


def test_the_command_prints_a_token_that_is_stored_only_as_a_hash(tmp_path):
    league = make_league(tmp_path / "league")
    token = referee("invite", "Иван", cwd=tmp_path).stdout.strip()
    assert holder_of(league, token) == "Иван"
    assert not any(token.encode() in path.read_bytes() for path in league.folder.rglob("*") if path.is_file())
    assert [each["name"] for each in referee_json("invite", cwd=tmp_path)["invites"]] == ["Иван"]
    assert referee("invite", "иван", "--revoke", cwd=tmp_path).returncode == 0
    assert holder_of(league, token) is None


def test_a_name_has_one_token_however_it_is_spelled(tmp_path):
    league = make_league(tmp_path, "greedy")
    old, new = invite(league, "greedy"), invite(league, " GREEDY ")
    assert (holder_of(league, old), holder_of(league, new)) == (None, "greedy")
    assert 'Did you mean "greedy"' in refusal_of("invite", "gredy", "--revoke", "--league", league.folder)
