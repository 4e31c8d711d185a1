"""Replays for the viewer's tests, played at a real table by players whose times are made up."""

from referee.durak import Move, MoveKind, Rules
from referee.records.lines import Conditions, Entrant, next_header
from referee.scoring.clock import Timing
from referee.scoring.seeds import match_seeds
from referee.scoring.series import Batch
from referee.sdk.practice import IN_PROCESS, FunctionPlayer
from referee.table.game import record_game
from referee.table.player import Answer

MARKUP = "</script><img src=x>&amp;'\""


def cheapest(request):
    trump = request.view.trump
    return min(request.legal_moves, key=lambda move: (not move.card, move.card and move.card.suit == trump))


def always_take(request):
    return request.legal_moves[-1]


def cheat_once_stuck(request):
    """Defends with a card that does not beat, the first time that it has none that does."""
    if request.legal_moves == [Move(MoveKind.TAKE)]:
        return Move(MoveKind.DEFEND, request.view.hand[0])
    return cheapest(request)


class Player(FunctionPlayer):
    def __init__(self, choose=cheapest, *, note="", late_from=None):
        super().__init__(choose)
        self.choose, self.note, self.late_from = choose, note, late_from

    def play(self, request, allowed_us):
        is_late = self.late_from is not None and request.move_number >= self.late_from
        used_us = (
            allowed_us + 310_000 if is_late else 300 + request.seed % 900 * len(request.legal_moves) ** 2
        )
        return Answer(self.choose(request), self.note, Timing(used_us, used_us))


NAMES = ("Ada", "Boris", "Chen", "Dara", "Emil")
FIVE, TEAMS = Rules.preset("perevodnoy", players=5), Rules.preset("podkidnoy", teams=True)


def transferring(request):
    last = request.legal_moves[-1]
    return last if last.kind is MoveKind.TRANSFER else cheapest(request)


def played(*players, names=NAMES, rules=None, deal=1):
    """A seat with no player, or with None, plays its cheapest card."""
    rules = rules or Rules()
    bots = tuple(Entrant(name, str(side) * 64) for side, name in enumerate(names[: rules.sides]))
    seeds = match_seeds(b"viewer", deal, rules.players)
    header = next_header(Batch("match", range(1, 2)), bots, Conditions(rules), seeds, None, IN_PROCESS)
    seated = [player or Player(transferring) for player in (*players, *[None] * rules.players)]
    return record_game(header, seated[: rules.players]).replay
