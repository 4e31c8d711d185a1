"""What does one move cost, beside a bare gRPC call and python-chess? Linux only.

    make -C sample_bots/cpp && python -m benchmarks.move

All run on one core and take turns, a game's worth of moves at a time, so that they meet the same noise.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import chess
import chess.engine
import grpc

from referee.base.limits import Limits
from referee.bots.connection import Connection
from referee.bots.player import ProcessPlayer
from referee.bots.samples import sample_path
from referee.bots.store import Store
from referee.protocol import bot_pb2 as pb
from referee.protocol.messages import SERVICE, SOCKET_VARIABLE
from referee.protocol.requests import encode_request
from referee.sandbox.isolation import Isolation
from referee.sandbox.program import Program
from referee.sandbox.sandbox import Sandbox
from referee.scoring.clock import Clock
from referee.table.game import requests_in
from referee.table.job import play_job
from referee.table.request import Request
from tests.faults.staging import HOST, job, pinned

Round = Callable[[], int]
"""Plays some moves, and says how many."""

BARE = "a bare gRPC call"
PAUSED = "  to two confined bots in turn, each paused between calls"
CLOCKED = "  with the request made, the reply read, and the clock"
OURS = "a whole move: with the rules, the replay and the game's upkeep"
PYTHON_CHESS = "python-chess with an instant UCI engine"

_KNIGHTS_DANCE = ("g1f3", "g8f6", "f3g1", "f6g8")
# It needs no rules: the knights go out and back, and the count of moves tells which is next.
_ENGINE = f"""
#include <cstdio>
#include <cstring>
int main() {{
  static char line[65536];
  const char* dance[] = {{{", ".join(f'"{move}"' for move in _KNIGHTS_DANCE)}}};
  for (int turn = 0; fgets(line, sizeof line, stdin); fflush(stdout)) {{
    if (!strcmp(line, "uci\\n")) puts("uciok");
    else if (!strcmp(line, "isready\\n")) puts("readyok");
    else if (!strncmp(line, "go", 2)) printf("bestmove %s\\n", dance[turn++ % 4]);
    else if (!strcmp(line, "quit\\n")) break;
  }}
}}
"""


def bare_calls(cleanup: ExitStack, program: Program, folder: Path, requests: list[Request]) -> Round:
    """As generated stubs make them, with messages that are filled in beforehand."""
    path = folder / "bare.sock"
    bot = cleanup.enter_context(subprocess.Popen(program.argv, env={SOCKET_VARIABLE: str(path)}))
    cleanup.callback(bot.kill)
    channel = cleanup.enter_context(grpc.insecure_channel(f"unix:{path}"))
    grpc.channel_ready_future(channel).result(timeout=60)
    call = channel.unary_unary(
        f"/{SERVICE}/Play",
        pb.PlayRequest.SerializeToString,
        pb.PlayResponse.FromString,
        _registered_method=True,
    )
    messages = [pb.PlayRequest.FromString(encode_request(request)) for request in requests]
    return lambda: len([call(message) for message in messages])


def paused_calls(
    cleanup: ExitStack, sandbox: Sandbox, program: Program, sent: list[tuple[int, Request]]
) -> Round:
    trees = [cleanup.enter_context(sandbox.start(program, Limits())) for _ in range(2)]
    connections = []
    for tree in trees:
        while not (connection := Connection.to_socket(tree.scratch / "bot.sock")):
            if ending := tree.ending(wait=0.01):
                raise RuntimeError(f"the bot did not start: {ending}")
        cleanup.callback(connection.close)
        connections.append(connection)
    calls = [(trees[seat], connections[seat], encode_request(request)) for seat, request in sent]

    def play() -> int:
        for tree, connection, message in calls:
            tree.resume()
            connection.call("Play", message)
            tree.pause()
        return len(calls)

    return play


def clocked_calls(cleanup: ExitStack, players: list[ProcessPlayer], sent: list[tuple[int, Request]]) -> Round:
    clock = Clock()
    for player in players:
        cleanup.callback(player.stop)
        player.start(sent[0][1].view.rules, clock)
    return lambda: len([players[seat].play(request, clock.move_time_us) for seat, request in sent])


def chess_moves(cleanup: ExitStack, folder: Path, moves: int) -> Round:
    subprocess.run(
        ["c++", "-O2", "-x", "c++", "-", "-o", folder / "engine"], input=_ENGINE.encode(), check=True
    )
    engine = cleanup.enter_context(chess.engine.SimpleEngine.popen_uci(str(folder / "engine")))
    limit = chess.engine.Limit(white_clock=5, black_clock=5)
    moves -= moves % len(_KNIGHTS_DANCE)

    def play() -> int:
        board = chess.Board()
        for _ in range(moves):
            board.push(engine.play(board, limit).move)
        return moves

    return play


def microseconds_per_move(play: Round) -> float:
    began = time.perf_counter()
    moves = play()
    return (time.perf_counter() - began) * 1e6 / moves


def measure(rounds: int = 200) -> dict[str, list[float]]:
    """For each way of making a move, the microseconds that one took in each round."""
    core = max(os.sched_getaffinity(0))
    with ExitStack() as cleanup:
        cleanup.enter_context(pinned(core))
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        store = Store(folder / "bots")
        program = store.program(store.add(sample_path("cpp")).digest)
        sandbox = cleanup.enter_context(Sandbox(Isolation(), core))
        players = [ProcessPlayer(sandbox, program, Limits()) for _ in range(4)]
        games = play_job(job(Clock(), games=rounds + 1), players[:2], HOST, folder)
        cleanup.callback(games.close)
        sent = requests_in(next(games).replay)
        ways = {
            BARE: bare_calls(cleanup, program, folder, [request for _, request in sent]),
            PAUSED: paused_calls(cleanup, sandbox, program, sent),
            CLOCKED: clocked_calls(cleanup, players[2:], sent),
            OURS: lambda: len(next(games).replay.moves),
            PYTHON_CHESS: chess_moves(cleanup, folder, len(sent)),
        }
        times: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(rounds):
            for name, play in ways.items():
                times[name].append(microseconds_per_move(play))
        return times


def ratio(times: dict[str, list[float]], way: str, baseline: str) -> float:
    """The median over the rounds."""
    return statistics.median(one / other for one, other in zip(times[way], times[baseline], strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=200, help="games to play (default 200)")
    times = measure(parser.parse_args().rounds)
    for way, each in times.items():
        print(f"{way:64} {statistics.median(each):6.0f} µs {ratio(times, way, BARE):6.2f}×")
    print(f"\nA whole move takes {ratio(times, OURS, BARE):.2f}× a bare call (target: 1.5×),")
    print(f"and {ratio(times, OURS, PYTHON_CHESS):.2f}× a move of python-chess (target: under 1×).")


if __name__ == "__main__":
    main()
