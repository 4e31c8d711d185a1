"""The live and the static site behind a real nginx, with TLS, each under a path of its own."""

import os
from types import SimpleNamespace

import pytest

from referee.web.site import addresses
from tests.command import referee
from tests.organiser import invite, publish
from tests.records.staging import league_of, play, rule
from tests.web.leagues import printing_bot
from tests.web.proxy import nginx
from tests.web.serving import served

pytestmark = pytest.mark.browser

PLACES = ["durak", "archive"]


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    folder = tmp_path_factory.mktemp("club")
    league = league_of(folder, ["ann", "bob"])
    night = play(league, "series.points=1").name
    rule(league, "disqualify", bot="bob")
    publish(league, folder / "site")
    with served(league) as server, nginx(folder, server.port, folder / "site") as (url, certificate):
        yield SimpleNamespace(league=league, night=night, url=url, trust={"SSL_CERT_FILE": str(certificate)})


@pytest.mark.parametrize("place", PLACES)
def test_a_visitor_watches_a_game_and_downloads_its_night(club, page, place, download):
    from playwright.sync_api import expect

    answers = []
    page.on("response", lambda answer: answers.append((answer.url, answer.status)))
    page.goto(f"{club.url}/{place}/nights/{club.night}")
    zipped = download(page.get_by_role("link", name=f"{club.night}.zip"))
    assert "1 ruling" in referee("verify", zipped).stdout
    page.locator(".cross td a").first.click()
    page.get_by_role("link", name="Watch").first.click()
    expect(page.locator("body")).to_contain_text("bob is disqualified")
    assert [url for url, status in answers if status >= 400 or f"{club.url}/{place}/" not in url] == []


def test_the_entrants_page_sends_a_bot(club, page, tmp_path):
    from playwright.sync_api import expect

    (bot := tmp_path / "bot.zip").write_bytes(os.urandom(2_000_000))  # over nginx's own limit
    page.goto(f"{club.url}/durak/enter.html")
    page.get_by_label("Token").fill(invite(club.league, tmp_path.name[-20:]))
    page.keyboard.press("Enter")
    page.get_by_label("Your bot").set_input_files(bot)
    page.get_by_role("button", name="Only check").click()
    expect(page.locator("details[open]")).to_contain_text("refused")


def test_an_open_page_follows_the_season_and_tells_of_a_slip_in_the_settings(club, page):
    from playwright.sync_api import expect

    settings = club.league.folder / "league.toml"
    usual, season = settings.read_text(), page.get_by_role("link", name="Season", exact=True)
    page.goto(f"{club.url}/durak/")
    expect(page.locator("#stale")).to_be_hidden()
    try:
        settings.write_text("[season\n")
        expect(page.locator("#stale")).to_be_visible()
        settings.write_text('[season]\nname = "spring"\n')
        expect(season).to_have_attribute("href", addresses.season("spring"))
        expect(page.locator("#stale")).to_be_hidden()
    finally:
        settings.write_text(usual)


def test_the_commands_submit_and_verify_through_it_and_only_with_its_certificate(club, tmp_path):
    token = invite(club.league, "printer")
    sending = ("submit", printing_bot(tmp_path), "--to", f"{club.url}/durak/", "--token", token)
    sent = referee(*sending, cwd=tmp_path, env=club.trust)
    assert sent.returncode == 0, sent.stderr
    (receipt,) = tmp_path.glob("receipt*.json")
    sites = [f"{club.url}/{place}/" for place in PLACES]
    checked = referee("verify", *sites, "--receipt", receipt, env=club.trust)
    assert (checked.returncode, checked.stdout.count("1 ruling")) == (0, 2), checked.stderr
    distrusted = referee("verify", sites[0])
    assert (distrusted.returncode, "CERTIFICATE_VERIFY_FAILED" in distrusted.stderr) == (3, True)
