import html
import re
from urllib.parse import urlsplit

import pytest

from referee.api import GameFilter, League, abandon_night, find_games, read_replay, rename
from referee.web.site import addresses
from referee.web.site.contents import Contents
from referee.web.site.views import LeagueView
from referee.web.site.writing import write_site
from referee.web.viewer import storyboard
from tests.command import referee_json, refusal_of
from tests.league.staging import assert_verifies
from tests.records.staging import league_of, play, rule
from tests.web.games import MARKUP
from tests.web.leagues import PRINTED, SERIES


@pytest.fixture(scope="module")
def site(past, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    written = referee_json("site", folder, "--league", past.folder)
    assert (written["games"], written["front_page"]) == (2, str(folder / "index.html"))
    return folder


def everything_in(folder):
    return b"\n".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_every_link_stays_in_the_site_and_leads_somewhere(site):
    links = [
        (page, urlsplit(html.unescape(target)))
        for page in site.rglob("*.html")
        for target in re.findall(r'(?:href|src)="([^"]*)"', page.read_text())
    ]
    assert len(links) > 100
    for page, link in links:
        assert not link.scheme + link.netloc
        assert (page.parent / link.path).resolve().relative_to(site.resolve())
        assert (page.parent / (link.path or page.name)).is_file(), (page, link)
        if link.query:
            assert (site / "nights" / f"{link.query}.js").is_file()


def test_the_viewer_is_there_once(site):
    assert everything_in(site).count(b"class Felt") == 1


def test_a_night_can_be_verified_from_the_site(past, site):
    assert_verifies(site / "nights" / past.night_folder("1").name, key=past.vault.fingerprint())


def test_the_site_gives_the_key_the_commitments_and_the_machine(past, site):
    page = (site / "league.html").read_text()
    for fact in (past.vault.fingerprint(), past.next_commitment(), "Processor", "Python", "30 s a move"):
        assert fact in page


def test_names_and_rulings_stay_text(site):
    pages = [page.read_text() for page in site.rglob("*.html")]
    assert not any("<img src=x" in page for page in pages)
    assert any(f"<q><bdi>{MARKUP}</bdi></q>" in html.unescape(page) for page in pages)


def test_the_places_at_a_larger_table_carry_their_own_marks_of_a_ruling(tmp_path):
    league = league_of(tmp_path, ("ann", "bob", "cat"))
    play(league, "points=1", "players=3", seed="1")
    (game, *_) = find_games(league, GameFilter())
    rule(league, "award", series=game.series, game=1, bot=next(b for b in game.bots if b != game.winner))
    rule(league, "disqualify", bot=game.winner)
    page = write_site(league, tmp_path / "site").front_page.parent / addresses.series(game.night, game.series)
    on_a_phone = page.read_text().partition("<tbody>")[2].partition('<td class="optional">')[0]
    assert "by&nbsp;ruling" in on_a_phone
    assert f'{game.winner}</bdi> <span class="badge bad">disqualified' in on_a_phone


def test_the_upload_page_says_when_only_webassembly_is_taken(past):
    for meter in ("time", "fuel"):
        view = LeagueView(past, settings=past.settings([f"meter={meter}"]))
        assert (b"only WebAssembly" in Contents(view, live=True).find("enter.html").content()) == (
            meter == "fuel"
        )


def test_what_is_private_is_left_out_until_its_time(league, tmp_path):
    series = league.night_folder() / SERIES
    void = read_replay(series / "game-2.jsonl").header
    secrets = [path.read_bytes().strip() for path in league.private_folder.glob("*.secret")]
    hand = storyboard(read_replay(series / "game-2.jsonl")).steps[0].position.hands[0]
    of_the_deal = [void.seeds.deal.encode(), hand.encode()]
    never = [
        PRINTED,
        b"a game in progress",
        b"PRIVATE KEY",
        b"referee.sdk import serve",
        str(tmp_path).encode(),
    ]
    assert all(secret in everything_in(league.folder) for secret in never[:-1])

    write_site(league, tmp_path / "out")
    during = everything_in(tmp_path / "out")
    abandon_night(league)
    write_site(league, tmp_path / "out")
    after = everything_in(tmp_path / "out")

    assert [(part in during, part in after) for part in of_the_deal] == [(False, True)] * 2
    assert [sum(secret in shown for secret in secrets) for shown in (during, after)] == [1, 2]
    assert league.vault.next_secret().hex().encode() not in after
    assert [secret for secret in never if secret in during + after] == []


def test_a_second_run_mends_the_site_and_leaves_the_rest_alone(past, tmp_path):
    write_site(past, tmp_path)
    script = next(tmp_path.rglob("game-1.js"))
    gone, look_alike = tmp_path / addresses.bot("gone"), addresses.bot("mine")
    gone.write_bytes((tmp_path / "bots.html").read_bytes())
    night = script.parents[1].relative_to(tmp_path)
    own = [
        "CNAME",
        "assets/logo.svg",
        "bots/about.html",
        "seasons/2029.html",
        "nights/notes.json",
        look_alike,
    ]
    own += [f"{night}/photos/index.html", f"{night}/ruling-notes.json", f"{night}/photos/game-1.jsonl"]
    (tmp_path / night / "photos").mkdir()
    for name in (*own, "index.html"):
        (tmp_path / name).write_text("old")
    inode = script.stat().st_ino
    write_site(past, tmp_path)
    assert script.stat().st_ino == inode
    assert {(tmp_path / name).read_text() for name in own} == {"old"}
    assert not gone.exists()
    assert "Standings" in (tmp_path / "index.html").read_text()


@pytest.mark.parametrize("where", ["league", ".", "league/nights/x", "league/league.toml", "papers"])
def test_a_folder_with_other_things_in_it_is_refused(tmp_path, where):
    league = League.create(tmp_path / "league")
    (tmp_path / "papers" / "assets").mkdir(parents=True)
    assert re.search(r"Name a.* folder", refusal_of("site", tmp_path / where, "--league", league.folder))


def test_a_league_with_nothing_in_it_has_a_site(tmp_path):
    written = write_site(League.create(tmp_path / "league"), tmp_path / "out")
    assert "No night has been played yet" in written.front_page.read_text()


def test_any_two_names_have_different_harmless_addresses():
    names = ["../..", "a/b", "a b", "A B", "Иван", "Пётр", "con", "x" * 64]
    found = [addresses.bot(name) for name in names]
    assert len({address.lower() for address in found}) == len(names)
    assert all(re.fullmatch(r"bots/[a-z0-9-]{12,100}\.html", address) for address in found)


def test_a_renamed_bots_page_gives_the_names_under_which_it_played_and_no_other(tmp_path):
    league = league_of(tmp_path, ("ann", "bob"))
    play(league, "points=1")
    rename(league, "ann", "private")
    rename(league, "private", "ace")
    write_site(league, tmp_path / "site")
    page = (tmp_path / "site" / addresses.bot("ace")).read_text()
    assert "It has played as <bdi>ann</bdi>." in page
    assert "private" not in page
