import re

import pytest

from referee.api import HostError, positions
from referee.durak import STOP, Rules, view_of
from referee.records.endings import QUICK_EFFORT, solve_ending
from referee.records.playback import bouts
from referee.records.transcript import seat_names
from referee.web.viewer import viewer_page
from tests.web.browser.screens import each_screen
from tests.web.games import FIVE, MARKUP, TEAMS, Player, always_take, cheat_once_stuck, played

pytestmark = pytest.mark.browser

_FACES_UP = "[...document.querySelectorAll('.card:not(.down)')].map(card => card.ariaLabel)"
_OFF_THE_FELT = """() => {
  const felt = document.querySelector('.felt').getBoundingClientRect();
  return [...document.querySelectorAll('.card')].map(card => card.getBoundingClientRect()).filter(box =>
    box.left < felt.left || box.right > felt.right || box.top < felt.top || box.bottom > felt.bottom).length;
}"""
_COVERED = """() => [...document.querySelectorAll('.card:not(.down) .corner > *')].filter(mark => {
  const card = mark.closest('.card'), box = mark.getBoundingClientRect();
  return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)?.closest('.card') !== card;
}).map(mark => mark.closest('.card').ariaLabel)"""
_SUITS_CUT = """() => [...document.querySelectorAll('.card[aria-label$=hand]')].filter(card => {
  const {x, y, width} = card.getBoundingClientRect();
  const unit = width / 100 * card.querySelector('.corner').transform.baseVal[0].matrix.a;
  return document.elementFromPoint(x + 14 * unit, y + 45 * unit).closest('.card') !== card; // its foot
}).map(card => card.ariaLabel)"""
_EACH_STEP = """(count) => Array.from({length: count}, () => {
  const seen = [FACES, [...document.querySelectorAll('.role')].map(role => role.textContent)];
  document.getElementById('forward').click();
  return seen;
})""".replace("FACES", _FACES_UP)
PHONE, SIDEWAYS, LAPTOP = ({"width": x, "height": y} for x, y in ((360, 740), (740, 340), (1366, 650)))
STUDENTS = [f"cs101-autumn-student-0{number}" for number in range(5)]


@pytest.fixture
def show(page, tmp_path, monkeypatch):
    monkeypatch.setattr("referee.web.viewer.USUAL_EFFORT", QUICK_EFFORT)  # as on a site; it saves seconds

    def show(replay, place=""):
        (tmp_path / "game.html").write_text(viewer_page(replay), "utf-8")
        page.context.set_offline(True)
        page.goto((tmp_path / "game.html").as_uri() + place)
        page.locator("#moves[aria-busy=false]").wait_for()

    return show


def move_shown(page):
    return int(page.locator("#counter").inner_text().partition(" /")[0])


def labels(cards, where):
    return {f"{card.rank.symbol}{card.suit.symbol} in {where}" for card in cards}


def hand_shown(page, name):
    return {label for label in page.evaluate(_FACES_UP) if name in label}


def hand_of(state, seat, name):
    return labels(state.hands[seat], f"{name}'s hand")


@pytest.mark.parametrize("rules", [Rules(), FIVE, TEAMS])
def test_every_position_is_drawn_as_the_rules_have_it(page, show, rules):
    states = positions(replay := played(rules=rules))
    show(replay)
    for state, (faces, roles) in zip(states, page.evaluate(_EACH_STEP, len(states)), strict=True):
        hands = zip(state.hands, seat_names(replay.header), strict=True)
        assert set(faces) == labels(state.attacks + state.defences, "the table").union(
            labels(state.stock[-1:], "the stock"), *(labels(hand, f"{name}'s hand") for hand, name in hands)
        )
        if not state.is_over:
            assert seats_that("defends|takes", roles) == {state.defender}
            assert seats_that("attacks|may add", roles) == set(state.roles.attackers)
            assert seats_that("out", roles) == {seat for group in state.out for seat in group}
        assert seats_that("partner", roles) == ({2} if rules.teams else set())
    for word, side in (("wins", state.winner), ("durak", replay.game_result.durak_among(rules.sides))):
        assert seats_that(word, roles) == {
            seat for seat in range(rules.players) if rules.side_of(seat) == side
        }


def seats_that(words, roles):
    return {seat for seat, role in enumerate(roles) if re.search(words, role)}


def cards_named(page):
    """In any panel, shown or not."""
    text = page.locator("#viewer").inner_html().replace("10", "T").translate(str.maketrans("♣♦♥♠", "CDHS"))
    return set(re.findall(r"\b[6-9TJQKA][CDHS]\b", re.sub("<[^>]*?(aria-label=[^>]*)?>", r" \1 ", text)))


@pytest.mark.parametrize(("rules", "seat"), [(Rules(), 0), (Rules(), 1), (TEAMS, 3)])
def test_no_panel_of_a_seats_view_names_a_card_that_it_could_not_know(page, show, rules, seat):
    replay = played(None, Player(cheat_once_stuck, note="my plan"), rules=rules, deal=3)
    states = positions(replay)
    show(replay, f"#seat={seat}")
    for number in (0, len(states) // 2, len(states) - 1, len(states)):
        page.locator("#slider").fill(str(number))
        assert not cards_named(page) & set(map(str, view_of(states[: number + 1][-1], seat).unseen()))
    for private in ("It held", "tries to"):
        assert (private in page.locator("#viewer").inner_text()) == (seat == 1)
    assert seat == 1 or page.locator(".note, #times .seat-1 .disputed").count() == 0
    assert page.locator("#moves a").nth(1).get_attribute("href") == f"#move=1&seat={seat}"
    page.locator("#views button").first.click()
    page.keyboard.press("Home")
    assert cards_named(page) & set(map(str, view_of(states[0], seat).unseen()))


def test_a_forfeit_in_mid_game_is_marked_and_the_referee_plays_on(page, show):
    replay = played(None, Player(lambda request: STOP), rules=FIVE)
    show(replay)
    page.get_by_text("Go to the disputed move").click()
    move, states = replay.forfeited_move(1), positions(replay)
    assert states[move - 1].hands[1] != states[move].hands[1]
    faced = (move, states[move - 1], "Boris tries to .* forfeit: illegal move$")
    stand_in = (move, states[move], "Boris .* played for it by the referee")
    for key, (number, state, caption) in (("Shift", faced), ("ArrowRight", stand_in), ("ArrowLeft", faced)):
        page.keyboard.press(key)
        assert (move_shown(page), hand_shown(page, "Boris")) == (number, hand_of(state, 1, "Boris"))
        assert re.match(caption, page.inner_text("#caption"))
    page.goto("about:blank")
    show(replay, f"#move={move}")  # as a series' page and a dispute link to it
    assert hand_shown(page, "Boris") == hand_of(states[move - 1], 1, "Boris")
    assert "forfeited" in page.inner_text(".seat.seat-1 .role")
    made = page.locator("#moves a", has_text="by the referee").count()
    assert made == sum(line.by_referee for line in replay.moves) > 1


def test_the_discards_can_be_looked_at(page, show):
    states = positions(replay := played())
    show(replay, f"#move={len(states) // 2}")
    page.locator("#discards").click()
    rows = [row.split() for row in page.locator("#discarded p").all_inner_texts()]
    shown = {f"{rank}{suit} in it" for suit, *ranks in rows for rank in ranks if rank != "–"}
    assert shown == labels(states[len(states) // 2].discards, "it") != set()


def test_a_control_keeps_its_own_keys_and_the_list_stays_under_the_pointer(page, show):
    show(played())
    page.locator("#forward").focus()
    page.keyboard.press("Space")
    assert (move_shown(page), page.get_attribute("#play", "aria-label")) == (1, "Play")
    page.locator("#speed").click()
    page.keyboard.press("ArrowRight")
    assert (move_shown(page), page.inner_text("#speed")) == (2, "2×")
    page.locator("#moves a").nth(30).dblclick(position={"x": 50, "y": 5})
    assert move_shown(page) == 30


def test_space_plays_after_a_button_was_clicked(page, show):
    show(played())
    page.locator("#speed").click()
    page.keyboard.press("Space")
    assert (page.get_attribute("#play", "aria-label"), page.inner_text("#speed")) == ("Pause", "2×")


def test_a_button_goes_through_the_thrown_wins(page, show):
    games = (played(deal=deal) for deal in range(100))
    replay = next(game for game in games if len(solve_ending(game, QUICK_EFFORT).mistakes) == 2)
    first, second = (mistake.move for mistake in solve_ending(replay, QUICK_EFFORT).mistakes)
    show(replay)
    button = page.get_by_role("button", name="Go to a thrown win")
    assert [button.click() or move_shown(page) for _ in range(3)] == [first, second, first]
    show(played(rules=FIVE), "#move=1")
    page.reload()
    assert not button.is_visible()


def is_on_screen(page, selector):
    box, screen = page.locator(selector).bounding_box(), page.viewport_size
    return box["y"] >= 0 and box["y"] + box["height"] <= screen["height"] + 1


def test_small_screens_show_the_table_with_its_controls_and_tell_similar_names_apart(page, show):
    show(played(None, Player(late_from=9), rules=FIVE, names=STUDENTS))
    for size in (PHONE, SIDEWAYS, LAPTOP):
        page.set_viewport_size(size)
        page.locator("#moves a").nth(40).click()
        assert [is_on_screen(page, part) for part in ("#felt", "#play")] == [True, True], size
        for button in page.locator("#viewer button:visible").all():
            assert min(button.bounding_box()[side] for side in ("width", "height")) >= 44
        ends = page.locator(".plate .name :last-child")
        whole = ends.evaluate_all(
            "all => all.map(end => end.scrollWidth <= end.clientWidth && end.textContent)"
        )
        assert whole == [name[-3:] for name in STUDENTS]
    assert is_on_screen(page, "#disputed")
    assert page.evaluate("verdict.scrollHeight <= verdict.clientHeight")


@pytest.mark.parametrize("rules", [Rules(), FIVE])
def test_the_smallest_phone_opens_with_the_step_buttons_in_sight(page, show, rules):
    page.set_viewport_size({"width": 320, "height": 568})
    show(played(rules=rules, names=STUDENTS))
    assert [is_on_screen(page, part) for part in ("#felt", "#back", "#speed")] == [True] * 3
    assert page.evaluate(_OFF_THE_FELT) == 0


def test_a_raised_card_leaves_the_suit_above_it_in_sight(page, show):
    page.set_viewport_size(PHONE)
    states = positions(replay := played(None, Player(always_take), rules=Rules(pile_on=True)))
    show(replay)
    for number in [n for n, state in enumerate(states) if state.to_move == 1 and len(state.hands[1]) > 12]:
        page.locator("#slider").fill(str(number))
        page.evaluate("document.getAnimations().forEach(flight => flight.finish())")
        assert page.evaluate(_SUITS_CUT) == [], number


@pytest.mark.parametrize("place", ["#move=14&seat=0", "#move=14&seat=0.", "#seat=0&move=14)."])
def test_a_link_opens_one_move_as_one_seat_saw_it(page, show, place):
    replay = played()
    show(replay, place)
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
    replay = played(None, Player(cheat_once_stuck), deal=3)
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
        ("large-hand", lambda: played(None, Player(always_take), rules=Rules(pile_on=True))),
        ("long-bout", lambda: played(rules=Rules(beats="any-card"), deal=2)),
        ("five", lambda: played(None, Player(cheat_once_stuck), rules=FIVE)),
    ],
)
def test_the_most_crowded_position_fits_on_the_felt(page, show, name, replay):
    states = positions(game := replay())
    crowding = [max(*map(len, state.hands), 4 * len(state.attacks)) for state in states]
    assert max(crowding) >= 20
    show(game, f"#move={crowding.index(max(crowding))}")
    for _ in each_screen(page, name):
        assert (page.evaluate(_OFF_THE_FELT), page.evaluate(_COVERED)) == (0, [])
