"""What does one move cost, beside a bare gRPC call, a bare pipe and python-chess? Linux only.

    make -C sample_bots/cpp && python -m benchmarks.move

All run on one core and take turns, a series' worth of moves at a time, so that they meet the same noise.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import chess
import chess.engine
import grpc

from referee.base.limits import Limits
from referee.bots.player import ProcessPlayer
from referee.bots.starters import sample_path
from referee.bots.store import Store
from referee.bots.transports import GrpcTransport
from referee.durak import Rules
from referee.protocol import bot_pb2 as pb
from referee.protocol.lines import request_line
from referee.protocol.messages import SERVICE, SOCKET_VARIABLE, encode_request
from referee.sandbox.isolation import Isolation, Program
from referee.sandbox.sandbox import Sandbox
from referee.scoring.clock import Clock
from referee.scoring.seeds import match_seeds, secret_from_text
from referee.scoring.series import Batch
from referee.table.game import requests_in
from referee.table.job import play_job
from referee.table.request import Request
from tests.faults.staging import HOST, pinned
from tests.table.players import table_job

Round = Callable[[], int]
"""Plays a game's worth of moves, and says how many."""

GAMES_A_ROUND = 8
TWO, FIVE = Rules(), Rules(players=5, transfer=True)

BARE = "a bare gRPC call"
PAUSED = "  to two confined bots in turn, each paused between calls"
CLOCKED = "  with the request made, the reply read, and the clock"
GRPC = "  a whole move: with the rules, the replay and the game's upkeep"
PIPE = "a line there and back through bare pipes"
LINES_CLOCKED = "  to two confined, paused bots, with request, reply and clock"
LINES = "  a whole lines move"
LINES_AT_FIVE = "  the same at a table of five, with transfer"
GRPC_AT_FIVE = "  the same gRPC move at a table of five, with transfer"
BARE_PYTHON = "a whole move by the lines starter in Python, which has no SDK"
HOUSE = "  the same strategy as the sample greedy, with the SDK"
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
# It answers with the first legal move.
_LINES_BOT = r"""
#include <cstdio>
#include <cstring>
int main() {
  static char line[65536];
  for (puts("durak ready"); !fflush(stdout) && fgets(line, sizeof line, stdin);)
    puts(strtok(strchr(line, '[') + 2, "\""));
}
"""


def compiled(source: str, path: Path) -> Path:
    subprocess.run(["c++", "-O2", "-x", "c++", "-", "-o", path], input=source.encode(), check=True)
    return path


def bare_lines(cleanup: ExitStack, program: Program, requests: list[Request]) -> Round:
    """With lines that are made beforehand."""
    bot = cleanup.enter_context(subprocess.Popen(program.argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    bot.stdout.readline()
    lines = list(map(request_line, requests))

    def play() -> int:
        for line in lines:
            bot.stdin.write(line)
            bot.stdin.flush()
            bot.stdout.readline()
        return len(lines)

    return play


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
        while not (connection := GrpcTransport.to_socket(tree.scratch / "bot.sock")):
            if ending := tree.ending(wait=0.01):
                raise RuntimeError(f"the bot did not start: {ending}")
        cleanup.callback(connection.stop)
        connections.append(connection)
    calls = [(trees[seat], connections[seat], encode_request(request)) for seat, request in sent]

    def play() -> int:
        for tree, connection, message in calls:
            tree.resume()
            connection.call("Play", message)
            tree.pause()
        return len(calls)

    return play


def whole_moves(
    cleanup: ExitStack, sandbox: Sandbox, program: Program, folder: Path, rounds: int, rules: Rules = TWO
) -> tuple[Round, list[tuple[int, Request]]]:
    """Also the requests of a first game, for the other ways to send."""
    players = [ProcessPlayer(sandbox, program, Limits()) for _ in range(rules.players)]
    folder.mkdir()
    numbers = range(1, rounds * GAMES_A_ROUND + 2)
    seeds = {number: match_seeds(secret_from_text("faults"), number, rules.players) for number in numbers}
    job = replace(table_job(rules), run=Batch("match", numbers), seeds=seeds)
    games = play_job(job, players, HOST, folder)
    cleanup.callback(games.close)

    def play() -> int:
        replay = next(games).replay
        if replay.result.void or any(replay.result.faults):
            raise RuntimeError(f"a game ended with {replay.result}")
        return len(replay.moves)

    return play, requests_in(next(games).replay)


def clocked_calls(
    cleanup: ExitStack, sandbox: Sandbox, program: Program, sent: list[tuple[int, Request]]
) -> Round:
    players = [ProcessPlayer(sandbox, program, Limits()) for _ in range(2)]
    clock = Clock()
    for player in players:
        cleanup.callback(player.stop)
        player.start(sent[0][1].view.rules, clock)
    return lambda: len([players[seat].play(request, clock.move_time_us) for seat, request in sent])


def chess_moves(cleanup: ExitStack, folder: Path, moves: int) -> Round:
    path = compiled(_ENGINE, folder / "engine")
    engine = cleanup.enter_context(chess.engine.SimpleEngine.popen_uci(str(path)))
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
    moves = sum(play() for _ in range(GAMES_A_ROUND))
    return (time.perf_counter() - began) * 1e6 / moves


def measure(rounds: int = 40) -> dict[str, list[float]]:
    """For each way of making a move, the microseconds that one took in each round."""
    core = max(os.sched_getaffinity(0))
    with ExitStack() as cleanup:
        cleanup.enter_context(pinned(core))
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        store = Store(folder / "bots")
        server = store.program(store.add(sample_path("cpp")).digest)
        reader = store.program(store.add(compiled(_LINES_BOT, folder / "first")).digest)
        house, plain = (
            store.program(store.add(path).digest)
            for path in (sample_path("greedy"), sample_path("greedy").parent / "lines" / "python")
        )
        sandbox = cleanup.enter_context(Sandbox(Isolation(), core))
        grpc_moves, sent = whole_moves(cleanup, sandbox, server, folder / "grpc", rounds)
        requests = [request for _, request in sent]
        ways = {
            BARE: bare_calls(cleanup, server, folder, requests),
            PAUSED: paused_calls(cleanup, sandbox, server, sent),
            CLOCKED: clocked_calls(cleanup, sandbox, server, sent),
            GRPC: grpc_moves,
            GRPC_AT_FIVE: whole_moves(cleanup, sandbox, server, folder / "grpc-five", rounds, FIVE)[0],
            PIPE: bare_lines(cleanup, reader, requests),
            LINES_CLOCKED: clocked_calls(cleanup, sandbox, reader, sent),
            LINES: whole_moves(cleanup, sandbox, reader, folder / "lines", rounds)[0],
            LINES_AT_FIVE: whole_moves(cleanup, sandbox, reader, folder / "lines-five", rounds, FIVE)[0],
            BARE_PYTHON: whole_moves(cleanup, sandbox, plain, folder / "plain", rounds)[0],
            HOUSE: whole_moves(cleanup, sandbox, house, folder / "house", rounds)[0],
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
    parser.add_argument("--rounds", type=int, default=40, help="turns for each way to take (default 40)")
    times = measure(parser.parse_args().rounds)
    for way, each in times.items():
        print(f"{way:66} {statistics.median(each):6.0f} µs {ratio(times, way, BARE):6.2f}×")
    print(f"\nA gRPC move takes {ratio(times, GRPC, BARE):.2f}× a bare call (target: 1.5×).")
    print(
        f"A lines move takes {ratio(times, LINES, PYTHON_CHESS):.2f}× a move of python-chess (target: 0.4×),"
    )
    print(f"and {ratio(times, LINES, PIPE):.1f}× bare pipes.")
    print(
        f"A sample's move takes {ratio(times, HOUSE, BARE_PYTHON):.2f}× one without the SDK (target: 1.5×)."
    )
    at_five = ratio(times, GRPC_AT_FIVE, GRPC), ratio(times, LINES_AT_FIVE, LINES)
    print(
        "At a table of five they take {:.2f}× and {:.2f}× what they do at two (target: 1.2×).".format(
            *at_five
        )
    )


if __name__ == "__main__":
    main()
