import pytest

from referee.base.errors import HostError
from referee.durak import Rules, view_of
from referee.replay.playback import bouts, positions
from referee.web.viewer import viewer_page
from tests.web.browser.screens import each_screen
from tests.web.games import MARKUP, Player, always_take, cheat_once_stuck, played

pytestmark = pytest.mark.browser

_FACES_UP = "[...document.querySelectorAll('.card:not(.down)')].map(card => card.ariaLabel)"
_OFF_THE_FELT = """() => {
  const felt = document.querySelector('.felt').getBoundingClientRect();
  return [...document.querySelectorAll('.card')].map(card => card.getBoundingClientRect()).filter(box =>
    box.left < felt.left || box.right > felt.right || box.top < felt.top || box.bottom > felt.bottom).length;
}"""


@pytest.fixture
def show(page, tmp_path):
    def show(replay, place=""):
        (tmp_path / "game.html").write_text(viewer_page(replay), "utf-8")
        page.context.set_offline(True)
        page.goto((tmp_path / "game.html").as_uri() + place)

    return show


def move_shown(page):
    return int(page.locator("#counter").inner_text().partition(" /")[0])


def labels(cards, where):
    return {f"{card.rank.symbol}{card.suit.symbol} in {where}" for card in cards}


@pytest.mark.parametrize("rules", [Rules(), Rules(pile_on=True, ending="draw")])
def test_every_position_is_drawn_as_the_rules_have_it(page, show, rules):
    replay = played(rules=rules)
    show(replay)
    for state in positions(replay):
        assert set(page.evaluate(_FACES_UP)) == (
            labels(state.hands[0], "Ada's hand")
            | labels(state.hands[1], "Boris's hand")
            | labels(state.attacks + state.defences, "the table")
            | labels(state.stock[-1:], "the stock")
        )
        page.keyboard.press("ArrowRight")


def test_a_link_opens_one_move_as_one_seat_saw_it(page, show):
    replay = played()
    show(replay, "#move=14&seat=0")
    view = view_of(positions(replay)[14], 0)
    assert 0 < len(view.opponent_known_cards) < view.opponent_hand_size
    assert {label for label in page.evaluate(_FACES_UP) if "Boris" in label} == labels(
        view.opponent_known_cards, "Boris's hand"
    )
    page.get_by_role("button", name="Boris").click()
    page.get_by_label("One move on").click()
    page.wait_for_url("**#move=15&seat=1")


def test_keys_the_slider_the_list_and_the_plot_all_move_through_the_game(page, show):
    replay = played()
    show(replay, "#move=nonsense")
    second_bout, last = bouts(positions(replay))[1].moves.start + 1, len(replay.moves)
    keys = ["ArrowLeft", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowUp", "End", "ArrowRight", "Home"]
    reached = [page.keyboard.press(key) or move_shown(page) for key in keys]
    assert reached == [0, 1, second_bout, second_bout + 1, second_bout, last, last, 0]
    page.locator("#slider").fill("20")
    assert move_shown(page) == 20
    page.locator("#moves a").nth(22).click()
    assert move_shown(page) == 22
    page.locator("#times .seat-0 circle").first.click()
    assert replay.moves[move_shown(page) - 1] == next(line for line in replay.moves if line.seat == 0)


def test_playing_goes_on_to_the_end_and_stops_there(page, show):
    replay = played()
    show(replay, f"#move={len(replay.moves) - 2}")
    page.keyboard.press("Space")
    page.locator(".plate.winner").wait_for()
    assert move_shown(page) == len(replay.moves)
    assert page.locator("#play").get_attribute("aria-label") == "Play"


def test_a_forfeit_leads_to_the_card_in_dispute(page, show):
    replay = played(second=Player(cheat_once_stuck), deal=3)
    show(replay)
    assert "does not beat" in page.locator("#verdict").inner_text()
    page.get_by_text("Go to the disputed move").click()
    assert move_shown(page) == len(replay.moves) + 1
    disputed = page.locator(".card.disputed").get_attribute("aria-label")
    assert {disputed} == labels([replay.result.faults[1].card], "Boris's hand")


def test_a_void_game_with_no_move_shows_its_deal(page, show):
    def fail(request):
        raise HostError("the disk failed")

    show(played(Player(fail), Player(fail)))
    assert "the disk failed" in page.locator("#verdict").inner_text()
    assert len(page.evaluate(_FACES_UP)) == 13


def test_names_and_notes_stay_text(page, show):
    show(played(Player(note=MARKUP), names=(MARKUP, "W" * 64)), "#move=9")
    assert (
        page.locator("h1 bdi").first.inner_text() == page.locator("#moves .note").first.inner_text() == MARKUP
    )
    assert page.locator("img").count() == 0
    for _ in each_screen(page, "long-names"):
        assert page.evaluate(_OFF_THE_FELT) == 0


@pytest.mark.parametrize(
    ("name", "replay"),
    [
        ("large-hand", lambda: played(second=Player(always_take), rules=Rules(pile_on=True))),
        ("long-bout", lambda: played(rules=Rules(beats="any-card"), deal=2)),
    ],
)
def test_the_most_crowded_position_fits_on_the_felt(page, show, name, replay):
    states = positions(game := replay())
    crowding = [max(*map(len, state.hands), 4 * len(state.attacks)) for state in states]
    assert max(crowding) >= 20
    show(game, f"#move={crowding.index(max(crowding))}")
    for _ in each_screen(page, name):
        assert page.evaluate(_OFF_THE_FELT) == 0
