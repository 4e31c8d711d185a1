"""The smallest game values and their messages, which both ends of the socket need."""

from referee.durak import DECK, Beats, Card, Ending, Move, MoveKind, Rules
from referee.durak.moves import ALL_MOVES
from referee.protocol import bot_pb2 as pb

SERVICE = "durak.v1.BotService"
SOCKET_VARIABLE = "DURAK_SOCKET"

KINDS = {
    MoveKind.ATTACK: pb.MOVE_KIND_ATTACK,
    MoveKind.DEFEND: pb.MOVE_KIND_DEFEND,
    MoveKind.TAKE: pb.MOVE_KIND_TAKE,
    MoveKind.STOP: pb.MOVE_KIND_STOP,
    MoveKind.TRANSFER: pb.MOVE_KIND_TRANSFER,
}
_BEATS = {
    Beats.SUIT_OR_TRUMP: pb.BEATS_SUIT_OR_TRUMP,
    Beats.ANY_HIGHER: pb.BEATS_ANY_HIGHER,
    Beats.ANY_CARD: pb.BEATS_ANY_CARD,
}
_ENDINGS = {Ending.FIRST_OUT: pb.ENDING_FIRST_OUT, Ending.DRAW: pb.ENDING_DRAW}

CARD_MESSAGES = {card: pb.Card(rank=f"RANK_{card.rank.name}", suit=f"SUIT_{card.suit.name}") for card in DECK}
MOVE_MESSAGES = {
    move: pb.Move(kind=KINDS[move.kind], card=CARD_MESSAGES[move.card] if move.card else None)
    for move in ALL_MOVES
}

_CARDS = {(message.rank, message.suit): card for card, message in CARD_MESSAGES.items()}
_MOVES = {
    (message.kind, message.card.rank, message.card.suit): move for move, message in MOVE_MESSAGES.items()
}


def card_from(message: pb.Card) -> Card:
    return _CARDS[message.rank, message.suit]


def move_from(message: pb.Move) -> Move:
    """Raises KeyError if the move is not well formed."""
    card = message.card
    return _MOVES[message.kind, card.rank, card.suit]


def rules_message(rules: Rules) -> pb.Rules:
    return pb.Rules(
        beats=_BEATS[rules.beats],
        ending=_ENDINGS[rules.ending],
        attack_limit=rules.attack_limit or 0,
        pile_on=rules.pile_on,
        players=rules.players,
        teams=rules.teams,
        transfer=rules.transfer,
    )


def rules_from(message: pb.Rules) -> Rules:
    return Rules(
        beats=next((name for name, number in _BEATS.items() if number == message.beats), Rules.beats),
        ending=next((name for name, number in _ENDINGS.items() if number == message.ending), Rules.ending),
        attack_limit=message.attack_limit or None,
        pile_on=message.pile_on,
        players=message.players or Rules.players,
        teams=message.teams,
        transfer=message.transfer,
    )
