"""The `lines` protocol: a message as one line of JSON, and a move as a plain line."""

from referee.durak import Move, MoveKind
from referee.durak.moves import ALL_MOVES
from referee.protocol import bot_pb2 as pb
from referee.protocol.json_lines import line_maker
from referee.protocol.requests import encode_game_over, encode_request, request_as_json
from referee.replay.lines import BadReply, Fault
from referee.scoring.series import Reason
from referee.table.player import BotFaultError
from referee.table.request import GameOver, Request

GREETING = "durak ready"
WANTS_NEWS = "game-over"  # a word after the greeting
MOVE_WORDS = tuple(kind.value for kind in MoveKind)

_request_line = line_maker(pb.PlayRequest, first="legal_moves")
_game_over_line = line_maker(pb.GameOverRequest)
_PLAIN_ANSWERS = {f"{move}\n".encode(): (move, "") for move in ALL_MOVES}
_SUIT_LETTERS = str.maketrans("♣♦♥♠", "CDHS", "\ufeff\ufe0f")  # an emoji is a suit and U+FE0F
_NOT_A_MOVE = (
    "a line that begins with a move's word is the answer, and must be one of legal_moves, such as "
    '"attack 9C" or "take". Put a note after " # ", and print anything else to standard error'
)


def request_line(request: Request) -> bytes:
    return _request_line(encode_request(request))


def request_text(request: Request, protocol: str | None) -> str:
    """The JSON to pipe into a lines bot, or else to give to grpcurl."""
    return request_line(request).decode().rstrip() if protocol == "lines" else request_as_json(request)


def game_over_line(news: GameOver) -> bytes:
    return _game_over_line(encode_game_over(news))


def decode_move_line(line: bytes) -> tuple[Move, str]:
    """The move and the note. Raises BotFaultError with a `bad-reply`."""
    if answer := _PLAIN_ANSWERS.get(line):
        return answer
    move, _, note = line.decode(errors="replace").partition("#")
    try:
        return Move.parse(move.translate(_SUIT_LETTERS).replace("10", "T")), note.strip()
    except ValueError:
        raise BotFaultError(Fault(Reason.BAD_REPLY, _NOT_A_MOVE, reply=BadReply.WRONG_SHAPE)) from None
