"""Do games under fuel rerun exactly on a busy host, and what does WebAssembly cost?

python -m benchmarks.fuel [GAMES] [BOT.wasm...]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from referee.base.limits import Limits
from referee.bots.store import Store
from referee.durak import Rules
from referee.records.lines import Conditions
from referee.records.replay import read_replay
from referee.runner.check import StandIn
from referee.runner.match import play_match
from referee.runner.rerun import compare
from referee.runner.venue import Venue
from referee.scoring.clock import USUAL_FUEL_PER_SECOND, Clock, Meter
from referee.scoring.seeds import match_seeds
from referee.scoring.series import Reason
from referee.table.game import Game, play_game
from referee.table.request import GameOver, SeriesScore

FUEL = Clock(meter=Meter.FUEL, fuel_per_second=USUAL_FUEL_PER_SECOND)
TIGHT = Clock(1000, 1500, meter=Meter.FUEL, fuel_per_second=USUAL_FUEL_PER_SECOND)
NEWS = GameOver(None, Reason.DRAW, [])
START_TARGET_MS = 20
_WASM = "--target=wasm32-wasi"


def built(product: Path, *options: str) -> Path:
    source = Path(__file__).with_name("fuel_bot.c")
    subprocess.run(["clang", "-O2", *options, "-o", product, source], check=True)
    return product


@contextmanager
def every_core_busy() -> Iterator[None]:
    loads = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count() or 1)]
    try:
        yield
    finally:
        for load in loads:
            load.kill()
            load.wait()


def reruns_are_exact(store: Store, folder: Path, games: int) -> bool:
    """In the reverse order, so that each game follows other ones than it did."""
    bot = built(folder / "thinker.wasm", _WASM, "-DBY_THE_CLOCK")
    play_match(bot, bot, games=games, conditions=Conditions(clock=TIGHT), out=folder / "games", seed="fuel")
    replays = [read_replay(path) for path in sorted(folder.glob("games/*/*.jsonl"), reverse=True)]
    digest, steps, differences = store.add(bot).digest, 0, 0
    with every_core_busy(), Venue().seated(store, [digest], Limits()) as (player,):
        for replay in replays:
            for seat in range(2):
                start, *moves = compare(replay, seat, player)
                differences += player.end_game(NEWS).start_us != start.old.charged_us
                differences += sum(move.differs for move in moves)
                steps += len(moves)
    late = sum(replay.result.reason is Reason.TIMEOUT for replay in replays)
    print(
        f"{len(replays):,} games rerun, with {steps:,} moves and {late} timeouts: {differences} differences"
    )
    return differences == 0


def starts_in_time(name: str, store: Store, digest: str) -> bool:
    times = []
    with Venue().seated(store, [digest], Limits()) as (player,):
        for seed in range(41):
            began = time.perf_counter()
            player.start(Rules(), FUEL, seed)
            times.append((time.perf_counter() - began) * 1000)
            player.end_game(NEWS)
    usual = statistics.median(times[1:])
    print(f"{name} starts a game in {usual:.1f} ms, and with a new process in {times[0]:.0f} ms")
    return usual < START_TARGET_MS


def cpu_us_a_move(store: Store, digest: str) -> float:
    moves = []
    with Venue().seated(store, [digest], Limits()) as (player,):
        game = Game.alone(Rules(), Clock(), match_seeds(b"fuel", 1, 2), SeriesScore())
        play_game(game, [player, StandIn()], moves.append)
    return statistics.median(line.cpu_us for line in moves if line.seat == 0)


def main(games: str = "1000", *others: str) -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        store = Store(folder / "bots")
        paths = [built(folder / "native"), built(folder / "shuffler.wasm", _WASM), *map(Path, others)]
        digests = [store.add(path).digest for path in paths]
        native, wasm = (cpu_us_a_move(store, digest) for digest in digests[:2])
        print(f"CPU time a move: {native:,.0f} µs native, {wasm:,.0f} µs WebAssembly, {wasm / native:.2f}×")
        starts = [
            starts_in_time(path.name, store, each) for path, each in zip(paths[1:], digests[1:], strict=True)
        ]
        return 0 if reruns_are_exact(store, folder, int(games)) and all(starts) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
