"""A game's page on a site: the rulings that it shows, and what it checks in the browser."""

import json
import shutil
import zipfile
from contextlib import contextmanager
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from referee.api import HostError, League, announce, read_replay
from referee.durak import STOP
from referee.records.lines import encode_body
from referee.scoring.clock import Timing
from referee.web.site.writing import write_site
from referee.web.viewer import game_script, storyboard
from tests.command import referee_json
from tests.league.relay import running_relay
from tests.processes import wait_until
from tests.records.forging import OTHER_KEY, resealing_game, resealing_record, sealed
from tests.records.staging import InProcess, Scripted, enter, league_of, play, played, rule
from tests.web.browser.screens import assert_fits
from tests.web.serving import hosted, served

pytestmark = pytest.mark.browser

SERIES = "round-robin-1-1"


@pytest.fixture(scope="module")
def first_league(tmp_path_factory):
    """Bob forfeits the first game. The receipt is ann's."""
    league = league_of(tmp_path_factory.mktemp("game-page"), ["bob"])
    shutil.copy(enter(league, "ann"), league.folder / "receipt.json")
    play(league, "series.points=1", players={"bob": Scripted({1: STOP})})
    return league.folder


@pytest.fixture
def league(first_league, tmp_path):
    return League(shutil.copytree(first_league, tmp_path / "league", symlinks=True))


@pytest.fixture
def site(league, tmp_path):
    return write_site(league, tmp_path / "site").front_page.parent


def address(league, game="game-1"):
    return f"game.html?{league.night_folder().name}/{SERIES}/{game}#move=999"


def result_shown(page):
    page.locator(".plate").first.wait_for()
    plates = (plate.split("\n") for plate in page.locator(".plate").all_inner_texts())
    outcomes = {name: words[-1].split(" · ")[0] for name, *words in plates}
    return outcomes, page.is_visible("#overruled"), page.inner_text("#grounds")


@pytest.mark.parametrize(
    ("action", "subjects", "outcomes"),
    [
        ("award", {"series": SERIES, "game": 1, "bot": "bob"}, {"ann": "loses", "bob": "wins"}),
        ("void", {"series": SERIES, "game": 1}, {"ann": "void", "bob": "void"}),
        ("disqualify", {"bot": "ann"}, {"ann": "disqualified", "bob": "not counted"}),
    ],
)
def test_a_ruling_is_shown_by_a_site_that_the_browser_has_kept_and_by_a_file(
    page, league, site, action, subjects, outcomes
):
    with hosted(site) as url:
        page.goto(url + address(league))
        assert result_shown(page)[:2] == ({"ann": "wins", "bob": "forfeits"}, False)
        rule(league, action, **subjects)
        write_site(league, site)
        page.goto("about:blank")
        page.goto(url + address(league))
        shown = result_shown(page)
    assert shown[:2] == (outcomes, True)
    assert shown[2].startswith("Overruled: ")
    assert "own fault" not in shown[2]
    replay = league.night_folder() / SERIES / "game-1.jsonl"
    page.goto(referee_json("replay", replay, "--html", site / "alone.html")["link"] + "#move=999")
    assert result_shown(page) == shown


def test_an_open_page_of_a_live_site_learns_of_a_ruling(page, league):
    page.clock.install()
    with served(league) as server:
        page.goto(server.url + address(league))
        assert not result_shown(page)[1]
        assert [outcome for outcome, _ in checks(page, league.folder / "receipt.json")] == ["passed"] * 4
        rule(league, "award", series=SERIES, game=1, bot="bob")
        wait_until(lambda: page.clock.fast_forward(10_000) or page.is_visible("#overruled"))
        assert result_shown(page)[0] == {"ann": "loses", "bob": "wins"}
        assert checks(page)[1] == [
            "unchecked",
            "What this page says of rulings is not in the replay. Only referee verify checks that.",
        ]


def test_the_score_the_replacement_and_the_download_follow_rulings(page, download, tmp_path):
    from playwright.sync_api import expect

    league = league_of(tmp_path, ["ann", "bob"])
    play(league, "series.points=3", players={"bob": Scripted(dict.fromkeys(range(1, 99), STOP))})
    rule(league, "award", series=SERIES, game=1, bot="bob")
    rule(league, "void", series=SERIES, game=2)
    with served(league) as server:
        page.goto(server.url + address(league, "game-2"))
        expect(page.locator("#facts")).to_contain_text("0–1 before it after rulings, 1–0 as played")
        expect(page.locator("#as-played")).to_be_visible()
        with zipfile.ZipFile(download(page.get_by_role("link", name="the night's zip"))) as night:
            assert any(name.endswith("ruling-2.json") for name in night.namelist())
        log = f"enter.html#log={league.night_folder().name}/{SERIES}/game-2"
        expect(page.get_by_role("link", name="Read its log")).to_have_attribute("href", log)
        assert_fits(page, "replaced")
        page.get_by_role("link", name="the game that replaced it").click()
        expect(page.locator("#facts")).to_contain_text("Game 2, attempt 2 · 0–1 before it after rulings")
        expect(page.locator("#as-played")).to_be_hidden()
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(server.url + address(league))
        expect(page.locator("#facts")).to_contain_text("0–0 when it began")
        expect(page.locator("#dispute")).to_be_enabled()
        expect(page.locator("#replacement")).to_be_hidden()
        assert [url for url in asked if "game-1-attempt" in url] == []  # an awarded game has none
        page.get_by_role("link", name="Start here").click()
        page.wait_for_url("**/start.html")


def test_a_game_that_the_host_made_void_links_to_the_next_attempt(page, tmp_path):
    league = league_of(tmp_path, ["ann", "bob"])
    play(league, "series.points=1", players={"bob": Scripted({1: HostError("the disk failed")})})
    site = write_site(league, tmp_path / "site").front_page.parent
    page.goto(f"{site.as_uri()}/{address(league)}")
    page.get_by_role("link", name="the game that replaced it").click()
    page.locator("#facts", has_text="Game 1, attempt 2").wait_for()


def test_a_served_replay_that_fails_its_seal_says_why(browser, league):
    from playwright.sync_api import expect

    replay = league.night_folder() / SERIES / "game-1.jsonl"
    # Not the usual tab, since Firefox counts a script that is refused as an error.
    with served(league) as server, browser.new_page() as page:
        page.goto(server.url + address(league))
        result_shown(page)
        replay.chmod(0o600)
        replay.write_bytes(replay.read_bytes().replace(b'"ann"', b'"amm"'))
        ((outcome, said),) = checks(page)
    assert (outcome, said.startswith("This replay fails its seal: ")) == ("failed", True)
    with served(league) as server, browser.new_page() as page:
        page.goto(server.url + address(league))
        expect(page.locator("#trouble")).to_have_text(said)
        expect(page.get_by_role("link", name="Standings")).to_be_visible()
        assert_fits(page, "broken-seal")
        page.goto(server.url + address(league, "game-7"))
        expect(page.locator("#missing")).to_be_visible()


def test_a_request_that_hangs_is_told_of_and_its_late_answer_is_used(page, league):
    from playwright.sync_api import expect

    held = []

    @contextmanager
    def hanging(pattern):
        page.route(pattern, lambda route: held.append(route))
        yield
        while held:
            held.pop().continue_()
        page.unroute(pattern)

    def shows_in_time(selector, words):
        place = page.locator(selector, has_text=words)
        wait_until(lambda: page.clock.fast_forward(1000) or (place.is_visible() and held))

    rule(league, "award", series=SERIES, game=1, bot="bob")
    page.clock.install()
    with served(league) as server:
        with hanging("**/game-1.js?*"):
            page.goto(server.url + address(league), wait_until="commit")
            shows_in_time("#trouble", "slow to answer")
        expect(page.locator("#overruled")).to_be_visible()
        expect(page.locator("#trouble")).to_be_hidden()
        with hanging("**/rulings.js?*"):
            page.reload(wait_until="commit")
            shows_in_time("#rulings-unknown", "may be out of date")
            expect(page.locator("#felt")).to_be_visible()
        expect(page.locator("#overruled")).to_be_visible()
        with hanging("**/night.json"):
            page.locator("#check").click()
            shows_in_time("#checks .unchecked", "slow to answer")
        expect(page.locator("#checks .passed")).to_have_count(3)
        page.locator("#close-proof").click()
        with hanging("**/disputes"):
            page.locator("#dispute").click()
            page.get_by_label("What went wrong?").fill("It was slow.")
            page.get_by_label("token").fill("durak_unknown")
            page.get_by_role("button", name="Send").click()
            shows_in_time("#dispute-trouble", "has not answered yet")
        expect(page.locator("#dispute-trouble")).to_contain_text("does not know that token")


def test_a_laptop_shows_the_whole_verdict_of_five_seats(page, tmp_path):
    league = league_of(tmp_path, ["ann", "bob", "cat", "dan", "eve"])
    late = Scripted({3: Timing(9_000_000, 9_000_000)}, output=b"!")
    play(league, "series.points=1", "players=5", players={"bob": late}, seed="laptop")
    page.set_viewport_size({"width": 1366, "height": 650})
    with served(league) as server:
        page.goto(server.url + address(league))
        result_shown(page)
        assert "enter.html" in page.inner_text("#grounds")
        assert page.locator(".reasons").evaluate("box => box.scrollHeight - box.clientHeight") == 0
        assert page.evaluate("document.documentElement.scrollHeight") == 650


def test_a_page_that_cannot_get_the_rulings_says_so(page, league, site):
    warned = []
    for _ in range(2):
        page.goto("about:blank")
        page.goto(f"{site.as_uri()}/{address(league)}")
        result_shown(page)
        warned.append(page.is_visible("#rulings-unknown"))
        (site / "nights" / league.night_folder().name / SERIES / "rulings.js").unlink(missing_ok=True)
    assert warned == [False, True]


def checks(page, receipt=None):
    page.locator("#check").dispatch_event("click")
    if receipt:
        page.set_input_files(
            "#receipt", {"name": "mine.json", "mimeType": "application/json", "buffer": receipt.read_bytes()}
        )
    page.locator("#checks[aria-busy=false]").wait_for()
    return page.locator("#checks li").evaluate_all("all => all.map(li => [li.className, li.textContent])")


class Forger:
    """Each method changes the site or the receipt. The organiser has the key, and seals it all again."""

    def __init__(self, league, site):
        self.key, self.receipt = league.vault.key(), league.folder / "receipt.json"
        night = site / "nights" / league.night_folder().name
        self.record, self.replay = night / "night.json", night / SERIES / "game-1.jsonl"

    def edit_the_replay(self):
        self.replay.write_bytes(self.replay.read_bytes().replace(b'"ann"', b'"amm"'))

    def edit_the_replay_and_its_digest(self):
        old = json.loads(self.replay.read_bytes().splitlines()[-1])
        with resealing_game(self.replay, self.key) as lines:
            lines[0]["started"] = "2020-01-01T00:00:00Z"
        new = json.loads(self.replay.read_bytes().splitlines()[-1])
        self.replay.write_text(self.replay.read_text().replace(new["signature"], old["signature"]))

    def strip_the_signature(self):
        self.replay.write_bytes(sealed(encode_body(read_replay(self.replay)), None))

    def put_another_game_in_its_place(self):
        game = read_replay(self.replay)
        self.replay.write_bytes(
            sealed(encode_body(replace(game, header=replace(game.header, game=2))), self.key)
        )

    def show_another_game(self):
        self.replay.with_suffix(".js").write_text(game_script(played()))

    def show_the_hands_swapped(self):
        self._show(lambda board: [step["position"][0].reverse() for step in board["steps"]])

    def show_another_winner(self):
        self._show(lambda board: board["verdict"]["outcomes"].reverse())

    def _show(self, change):
        change(board := json.loads(msgspec.json.encode(storyboard(read_replay(self.replay)))))
        self.replay.with_suffix(".js").write_text(f"deliver({json.dumps(board)});")

    def sign_with_another_key(self):
        with resealing_record(self.record, OTHER_KEY):
            pass

    def reveal_another_secret(self):
        with resealing_record(self.record, self.key) as record:
            record["secret"] = "0" * 64

    def stack_the_deck(self):
        with resealing_game(self.replay, self.key) as (header, *_):
            header["deck"][-2:] = header["deck"][:-3:-1]

    def change_an_entrant(self):
        with resealing_record(self.record, self.key) as record:
            record["plan"]["entrants"][0]["digest"] = "0" * 64

    def swap_the_replay(self):
        with resealing_game(self.replay, self.key, relist=False) as lines:
            lines[0]["started"] = "2020-01-01T00:00:00Z"

    def sign_it_all_with_another_key(self):
        with resealing_game(self.replay, OTHER_KEY):
            pass

    def promise_another_secret(self):
        with resealing_record(self.receipt, self.key) as receipt:
            receipt["commitment"] = "0" * 64

    def play_another_version(self):
        with resealing_record(self.receipt, self.key) as receipt:
            receipt["bot"]["digest"] = "0" * 64

    def edit_the_receipt(self):
        self.receipt.write_bytes(self.receipt.read_bytes().replace(b"ann", b"bob"))

    def choose_the_record_for_a_receipt(self):
        shutil.copy(self.record, self.receipt)

    def withhold_the_record(self):
        self.record.unlink()

    def save_on_windows(self):
        for path in (self.receipt, self.record, self.replay):
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))


ACTS = {  # how many checks pass, and then the last thing said
    Forger.save_on_windows: (3, "passed", "played its version of ann"),
    Forger.edit_the_replay: (0, "failed", "changed after it was sealed"),
    Forger.edit_the_replay_and_its_digest: (0, "failed", "signature that does not fit"),
    Forger.strip_the_signature: (0, "failed", "does not end with a signed seal"),
    Forger.put_another_game_in_its_place: (0, "failed", "is of another game"),
    Forger.show_another_game: (0, "failed", "This page shows"),
    Forger.show_the_hands_swapped: (0, "failed", "shows other cards in the deal"),
    Forger.show_another_winner: (0, "failed", "shows another result"),
    Forger.withhold_the_record: (1, "unchecked", "has no record yet"),
    Forger.sign_with_another_key: (1, "failed", "another key than the replay"),
    Forger.reveal_another_secret: (1, "failed", "does not fit its commitment"),
    Forger.stack_the_deck: (2, "failed", "not the one that follows"),
    Forger.change_an_entrant: (2, "failed", "not the one that follows"),
    Forger.swap_the_replay: (2, "failed", "lists another replay"),
    Forger.sign_it_all_with_another_key: (3, "failed", "another key than this game"),
    Forger.promise_another_secret: (3, "unchecked", "promises another secret"),
    Forger.play_another_version: (3, "failed", "did not play your receipt's version"),
    Forger.edit_the_receipt: (3, "failed", "Your receipt was changed"),
    Forger.choose_the_record_for_a_receipt: (3, "failed", "not a receipt"),
}


def test_an_honest_game_passes_and_each_forgery_is_named(page, league, site):
    forger = Forger(league, site)
    script = forger.replay.with_suffix(".js")
    honest = {path: path.read_bytes() for path in (forger.receipt, forger.record, forger.replay, script)}
    with hosted(site) as url:
        page.goto(url + address(league))
        result_shown(page)
        assert [outcome for outcome, _ in checks(page)] == ["passed"] * 3 + ["unchecked"]
        assert league.vault.fingerprint() in page.inner_text("#checks")
        assert_fits(page, "checks")
        for act, (passes, outcome, words) in ACTS.items():
            act(forger)
            if act.__name__.startswith("show"):
                page.reload()
            result_shown(page)
            *before, last = checks(page, forger.receipt)
            assert ([each for each, _ in before], last[0]) == (["passed"] * passes, outcome), (act, last)
            assert words in last[1]
            for path, content in honest.items():
                path.write_bytes(content)
            if act.__name__.startswith("show"):
                page.reload()


@pytest.mark.parametrize(("table", "others"), [("teams=true", ["bob"]), ("players=3", ["bob", "cat"])])
def test_a_game_at_a_larger_table_is_checked_too(page, tmp_path, table, others):
    league = league_of(tmp_path, others)
    receipt = Path(enter(league, "ann"))
    play(league, "series.points=2", table)
    with hosted(write_site(league, tmp_path / "site").front_page.parent) as url:
        page.goto(url + address(league, "game-2"))
        result_shown(page)
        assert [outcome for outcome, _ in checks(page, receipt)] == ["passed"] * 4


def test_a_page_says_when_it_can_check_nothing(page, league, site):
    def from_the_folder(route):
        route.fulfill(path=site / route.request.url.removeprefix(plain).partition("?")[0])

    page.route(f"{(plain := 'http://league.invalid/')}**", from_the_folder)
    for url, words in ((plain, "over plain http"), (f"{site.as_uri()}/", "from a disk")):
        page.goto(url + address(league))
        result_shown(page)
        ((outcome, said),) = checks(page, league.folder / "receipt.json")
        assert (outcome, words in said) == ("unchecked", True)
        assert page.is_visible("#download") == (url == plain)


def test_a_deal_from_a_beacon_is_followed_and_its_round_is_left_to_verify(page, league, tmp_path):
    with running_relay() as relay:
        announce(league, league.settings([f"beacon={relay.url}", "notice=1s", "points=1"]), venue=InProcess())
        play(league)
    with hosted(write_site(league, tmp_path / "site").front_page.parent) as url:
        page.goto(url + address(league))
        result_shown(page)
        found = checks(page)
        outcome, said = checks(page, league.night_folder() / "announcement.json")[-1]
    assert (outcome, "is an announcement" in said) == ("unchecked", True)
    assert [outcome for outcome, _ in found[:4]] == ["passed", "passed", "passed", "unchecked"]
    assert "of a beacon" in found[3][1]
