"""What a bot is: one function, which is served over gRPC."""

import os
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from referee.durak import Move
from referee.durak.moves import ALL_MOVES
from referee.protocol import bot_pb2 as pb
from referee.protocol.messages import MOVE_MESSAGES, SERVICE, SOCKET_VARIABLE, decode_request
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


def serve(strategy: Strategy) -> None:
    """Answer the referee's requests with `strategy` until the process is ended."""
    import grpc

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
