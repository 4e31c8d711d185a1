"""A match between two bots, to see which is the stronger. It needs no league, and signs nothing."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from referee.base.errors import InputError
from referee.bots.dependencies import DependencyPolicy
from referee.bots.names import name_key
from referee.bots.samples import find_bot
from referee.bots.store import Store
from referee.replay.lines import Conditions, Entrant
from referee.runner.acceptance import save_game
from referee.runner.attached import address_in, play_attached, without_clock
from referee.runner.coordinator import play_jobs
from referee.runner.venue import Venue
from referee.scoring.match import MatchScore, batches, deal_of, is_mirrored
from referee.scoring.seeds import match_seeds, secret_from_text
from referee.scoring.sprt import Sprt
from referee.table.job import Job
from referee.table.play import PlayedGame

USUAL_GAMES = 100
MAX_GAMES = 1_000_000


@dataclass
class Match:
    """A match as it stands."""

    bots: tuple[Entrant, Entrant]
    conditions: Conditions
    seed: str  # gives the same deals again
    score: MatchScore
    replays: dict[int, Path] = field(default_factory=dict)  # by game number, if they are kept
    first_forfeits: dict[str, PlayedGame] = field(default_factory=dict)  # by bot

    def take(self, game: PlayedGame, out: Path | None) -> None:
        header = game.replay.header
        if out:
            self.replays[header.game], _ = save_game(game, out, None)
        for name, fault in zip(header.names, game.replay.result.faults, strict=True):
            known = self.first_forfeits.get(name)
            if fault and (known is None or header.game < known.replay.header.game):
                self.first_forfeits[name] = game
        self.score.record(game.replay.game_result)

    def jobs(self, tables: int) -> Iterator[Job]:
        secret, (first, second) = secret_from_text(self.seed), self.bots
        for batch in batches(self.score.planned, tables):
            bots = (second, first) if is_mirrored(batch.numbers[0]) else (first, second)
            seeds = {number: match_seeds(secret, deal_of(number)) for number in batch.numbers}
            yield Job(batch, bots, self.conditions, seeds)


def play_match(
    first: str | Path,
    second: str | Path,
    *,
    games: int | None = None,
    sprt: Sprt | None = None,
    seed: str | None = None,
    conditions: Conditions | None = None,
    dependencies: DependencyPolicy | None = None,
    venue: Venue | None = None,
    out: Path | None = None,
    on_progress: Callable[[Match], None] = lambda match: None,
) -> Match:
    """Play each deal from both seats, until `games` are over, `sprt` has its answer or a bot does not start.

    A bot is a path, a sample's name, or the address of one that is already running.
    """
    games = (MAX_GAMES if sprt else USUAL_GAMES) if games is None else games
    if not 1 <= games <= MAX_GAMES:
        raise InputError(f"A match has from 1 to {MAX_GAMES:,} games, not {games:,}.")
    venue, conditions = venue or Venue(), conditions or Conditions()
    addresses = [address_in(str(bot)) for bot in (first, second)]
    if any(addresses) and venue.scheduler:
        raise InputError("A cluster cannot reach a bot that runs on this machine. Leave out --scheduler.")
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(TemporaryDirectory(prefix="referee-match-")))
        store = Store(scratch)
        bots = _named_apart(
            _entrant(str(first), addresses[0], store, dependencies),
            _entrant(str(second), addresses[1], store, dependencies),
        )
        attached = {bot.name: address for bot, address in zip(bots, addresses, strict=True) if address}
        # A replay shows the cards of its mirror, so the bots must not be able to read it.
        venue.check(store, [bot for bot in bots if bot.name not in attached], out or scratch)
        if out:
            _make_room(out)
        match = Match(
            bots,
            without_clock(conditions) if attached else conditions,
            secrets.token_hex(16) if seed is None else seed,
            MatchScore(games, sprt),
        )
        on_progress(match)
        if attached:
            played = cleanup.enter_context(play_attached(match.jobs(1), attached, store, venue.isolation))
        else:
            tables = cleanup.enter_context(venue.open_tables(store, bots, conditions.limits))
            jobs = match.jobs(tables.size)
            played = play_jobs(lambda: next(jobs, None), tables)
        for game in played:
            match.take(game, out)
            on_progress(match)
            if match.score.is_over:
                break
    return match


def _entrant(bot: str, address: str | None, store: Store, dependencies: DependencyPolicy | None) -> Entrant:
    if address:
        return Entrant("attached", digest="")  # the referee never sees its files
    stored = store.add(find_bot(bot), dependencies)
    return Entrant(stored.name, stored.digest)


def _named_apart(first: Entrant, second: Entrant) -> tuple[Entrant, Entrant]:
    """Two versions of a bot mostly have one name."""
    if name_key(first.name) == name_key(second.name):
        return first, replace(second, name=f"{second.name} (2)")
    return first, second


def _make_room(out: Path) -> None:
    if any(out.glob("batch-*")):
        raise InputError(f"{out} holds the replays of another match. Remove them, or name another folder.")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {out}: {error.strerror}. Name another.") from error
