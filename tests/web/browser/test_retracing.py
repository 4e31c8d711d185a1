"""The browser's own way through a replay agrees with every honest storyboard, and with no forged one."""

import json
import random
from itertools import product

import msgspec
import pytest

from referee.api import read_replay
from referee.durak import Rules
from referee.records.lines import encode_body
from referee.web.rendering import assets
from referee.web.viewer import storyboard
from tests.command import CHECKOUT
from tests.web.games import FIVE, MARKUP, Player, cheat_once_stuck, played

pytestmark = pytest.mark.browser

# Changes each value of a storyboard in turn, and gives the kinds of value at which that goes unnoticed.
_UNNOTICED = """([lines, board]) => {
  const unnoticed = new Set();
  const forged = (value) =>
    typeof value !== "string" ? Number(value) + 1 : /^(..)+$/.test(value) && /^[6-9TJQKA][CDHS]/.test(value)
      ? (value.startsWith("AS") ? "KC" : "AS") + value.slice(2) : `6S${value}`;
  (function visit(holder, path) {
    for (const [key, value] of Object.entries(holder)) {
      const isNamed = isNaN(key) || /(position|paragraphs|Grounds\\.?)$/.test(path);
      const place = isNamed ? `${path}.${key}` : value === board.steps.at(-1) ? ".last" : path;
      if (value && typeof value === "object") visit(value, place);
      else {
        holder[key] = forged(value);
        if (!whatDiffers(lines, board)) unnoticed.add(place);
        holder[key] = value;
      }
    }
  })(board, "");
  return [...unnoticed];
}"""


@pytest.fixture
def ask(page):
    page.add_script_tag(content=assets()["game.js"] + assets()["game-retrace.js"])

    def ask(replay, function="([lines, board]) => whatDiffers(lines, board)", effort=0):
        lines = [json.loads(line) for line in encode_body(replay).splitlines()]
        both = msgspec.json.encode([lines, storyboard(replay, effort=effort)]).decode()
        return page.evaluate(f"(both) => ({function})(JSON.parse(both))", both)

    return ask


def test_honest_games_pass_under_every_kind_of_rule(ask):
    chance = random.Random(1)
    tables = [{"players": 4, "teams": True}]
    tables += [{"players": n, "transfer": on} for n, on in product((2, 3, 4, 5), (False, True))]
    kinds = product(tables, ("first-out", "draw"), (False, True), (None, 3))
    for deal, (table, ending, pile_on, limit) in enumerate(kinds):
        rules = Rules(ending=ending, pile_on=pile_on, attack_limit=limit, **table)
        players = [Player(lambda request: chance.choice(request.legal_moves)) for _ in range(rules.players)]
        for odd in (players[1], (Player(cheat_once_stuck), Player(late_from=30))[deal % 3 % 2]):
            replay = played(players[0], odd, *players[2:], rules=rules, deal=deal)
            assert ask(replay, effort=300) is None, (rules, deal)


def test_each_way_to_end_passes_and_so_do_odd_names_and_stored_leagues(ask):
    stored = [*CHECKOUT.glob("tests/records/samples/games/*.jsonl")]
    stored += CHECKOUT.glob("tests/release/**/game-*.jsonl")
    assert len(stored) > 20
    for path in stored:
        assert ask(read_replay(path)) is None, path
    names = (f"{MARKUP}\\n\u202e", "twin", "twin")
    assert ask(played(Player(note="\t\\\x00\U000e0001"), names=names, rules=Rules(players=3))) is None


def test_only_what_the_page_says_that_it_does_not_check_can_be_forged(ask):
    replay = played(Player(note="a plan"), Player(cheat_once_stuck), Player(late_from=20), rules=FIVE)
    found = set(ask(replay, _UNNOTICED))
    reasons = {place for place in found if "paragraphs" in place or "Grounds" in place}
    assert not any(place.endswith(".0") for place in reasons)  # the first sentence names the winner
    # The raised cards, and the last step's roles and turn, which no plate shows.
    assert found - reasons == {".unsolved", ".steps.position.8", *(f".last.position.{n}" for n in (6, 7, 8))}
