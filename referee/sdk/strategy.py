"""What a bot is: one function, which is served over gRPC or lines.

Each way imports what it needs only when it is taken: gRPC and protobuf would more than double a bot's start.
"""

import os
import sys
from collections.abc import Callable
from typing import Any, Literal

from referee.durak import Move
from referee.durak.moves import ALL_MOVES
from referee.protocol import GREETING
from referee.table.request import Request

Strategy = Callable[[Request], Move | tuple[Move, str]]
"""Takes a request, and returns a move, or a move and a note for the replay."""

# `Move("take")` equals TAKE. Looking it up gives the value that a trip over the socket would.
_WELL_FORMED = {move: move for move in ALL_MOVES}


def ask(strategy: Strategy, request: Request) -> tuple[Move, str]:
    match strategy(request):
        case Move() as move:
            note = ""
        case (Move() as move, note):
            pass
        case other:
            raise TypeError(f"a strategy returns a Move, or a Move and a note, but this returned {other!r}")
    if move not in _WELL_FORMED:
        raise ValueError(
            f"attack and defend have a Card, as has transfer; take and stop have none. This is {(*move,)}"
        )
    return _WELL_FORMED[move], str(note)


def serve(strategy: Strategy, protocol: Literal["grpc", "lines"] = "grpc") -> None:
    """Answer the referee's requests with `strategy` until the process is ended. Lines are the quicker."""
    if protocol not in ("grpc", "lines"):
        raise ValueError(f'protocol must be "grpc" or "lines", and not {protocol!r}')
    (_serve_lines if protocol == "lines" else _serve_grpc)(strategy)


def _serve_lines(strategy: Strategy) -> None:
    """The protocol takes the standard streams, so that the strategy can neither read nor print on them."""
    from referee.protocol.reading import request_from_line

    def crash(*error: Any, show: Callable[..., object] = sys.excepthook) -> None:
        """At once. Python would wait for the bot's threads and children, and that would be a timeout."""
        sys.stdout.flush()
        show(*error)
        os._exit(1)

    sys.excepthook = crash
    with open(os.dup(0), "rb") as requests, open(os.dup(1), "wb") as answers, open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        answers.write(f"\n{GREETING}\n".encode())
        answers.flush()
        for line in requests:
            try:
                request = request_from_line(line)
            except (ValueError, LookupError, TypeError, AttributeError):
                command = "referee replay FILE --request --move N --protocol lines"
                sys.exit(f"That line is not a request. Make one with: {command}")
            move, note = ask(strategy, request)
            answer = f"{move} # {note}".replace("\n", " ") if note else str(move)
            answers.write(answer.encode(errors="replace") + b"\n")
            answers.flush()


def _serve_grpc(strategy: Strategy) -> None:
    import traceback
    from concurrent.futures import ThreadPoolExecutor

    import grpc

    from referee.protocol import bot_pb2 as pb
    from referee.protocol.messages import MOVE_MESSAGES, SERVICE, SOCKET_VARIABLE, decode_request

    path = os.environ.get(SOCKET_VARIABLE)
    if not path:
        sys.exit(
            f"{SOCKET_VARIABLE} is not set. Let the referee start this bot (referee check {sys.argv[0]}), "
            "or set the variable to the path at which the bot should listen."
        )

    def play(data: bytes, _context: grpc.ServicerContext) -> bytes:
        try:
            move, note = ask(strategy, decode_request(data))
            return pb.PlayResponse(move=MOVE_MESSAGES[move], note=note).SerializeToString()
        except Exception:
            traceback.print_exc()  # gRPC would keep only the last line
            raise

    server = grpc.server(ThreadPoolExecutor(max_workers=1))
    handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
        "Play": grpc.unary_unary_rpc_method_handler(play)
    }
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, handlers)])
    server.add_insecure_port(f"unix:{path}")
    server.start()
    server.wait_for_termination()
