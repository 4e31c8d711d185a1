"""A match, to see which of two to five bots is the strongest. It needs no league, and signs nothing."""

import dataclasses
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from referee.base.errors import InputError
from referee.base.text import counted
from referee.bots.names import named_apart
from referee.bots.store import Entered
from referee.durak import Rules
from referee.durak.rules import MAX_PLAYERS
from referee.records.layout import NIGHTS
from referee.records.lines import Conditions, Entrant
from referee.records.replay import save_game
from referee.runner.contestants import address_in, contestant, kept_store
from referee.runner.coordinator import play_jobs
from referee.runner.venue import Venue
from referee.scoring.match import MatchScore
from referee.scoring.match_schedule import balanced_length, batches, deal_of, seating_of
from referee.scoring.seeds import match_seeds, secret_from_text
from referee.scoring.series import Reason
from referee.scoring.statistics import Sprt
from referee.table.game import PlayedGame
from referee.table.job import Job

USUAL_GAMES = 100
MAX_GAMES = 1_000_000
_ATTACHED = Entrant("attached", digest="")  # the referee never sees its files


@dataclass
class Match:
    """A match as it stands."""

    bots: tuple[Entrant, ...]  # in the order in which they were named
    conditions: Conditions
    seed: str  # gives the same deals again
    score: MatchScore
    replays: dict[int, Path] = field(default_factory=dict)  # by game number, if they are kept
    first_forfeits: dict[str, PlayedGame] = field(default_factory=dict)  # by bot
    renamed: dict[str, str] = field(default_factory=dict)  # of a namesake: as given, and as it plays
    _held: dict[int, PlayedGame] = field(default_factory=dict, init=False, repr=False)  # until they count

    def take(self, game: PlayedGame, out: Path | None) -> None:
        result = game.replay.game_result
        if result.reason is Reason.VOID:
            if out:
                save_game(*game, out, None)
            return
        # A larger table plays on without a bot that did not start, but a match would learn nothing from it.
        if any(fault and fault.reason is Reason.NO_START for fault in game.replay.result.faults):
            result = result._replace(reason=Reason.NO_START)
        self._held[result.number] = game
        self.score.record(result)
        self._keep_counted(out)

    def stop(self, out: Path | None) -> None:
        """However the match ends, `out` then holds just the games that are in its score."""
        self.score.stop()
        self._keep_counted(out)

    def _keep_counted(self, out: Path | None) -> None:
        for number in sorted(filter(self.score.has_counted, self._held.keys() - self.score.waiting.keys())):
            game = self._held[number]
            for name, fault in zip(game.replay.header.names, game.replay.result.faults, strict=True):
                known = self.first_forfeits.get(name)
                if fault and (known is None or number < known.replay.header.game):
                    self.first_forfeits[name] = game
            if out:
                self.replays[number], _ = save_game(*game, out, None)
            del self._held[number]  # last, so that `stop` does again what Ctrl-C cuts short

    def jobs(self, tables: int, attached: Mapping[str, str]) -> Iterator[Job]:
        secret, rules = secret_from_text(self.seed), self.conditions.rules
        for batch in batches(self.score.planned, tables, rules.sides):
            bots = tuple(self.bots[bot] for bot in seating_of(batch.numbers[0], rules.sides))
            seeds = {
                number: match_seeds(secret, deal_of(number, rules.sides), rules.players)
                for number in batch.numbers
            }
            yield Job(batch, bots, self.conditions, seeds, attached=attached)


def play_match(
    first: str | Path,
    second: str | Path,
    *others: str | Path,
    games: int | None = None,
    sprt: Sprt | None = None,
    seed: str | None = None,
    conditions: Conditions | None = None,
    entered: Entered | None = None,
    venue: Venue | None = None,
    out: str | Path | None = None,
    on_progress: Callable[[Match], None] = lambda match: None,
) -> Match:
    """Play each deal from every seat, until `games` are over, `sprt` has its answer or a bot does not start.

    A bot is a path, a sample's name or one of `entered`, perhaps with arguments after it, or the address of
    one that is already running. Rules that leave the number of players at two take it from the bots.
    """
    out = None if out is None else Path(out)
    given = [str(bot) for bot in (first, second, *others)]
    venue, conditions = venue or Venue(), conditions or Conditions()
    if conditions.rules.players == 2 and len(given) <= MAX_PLAYERS:
        conditions = replace(conditions, rules=dataclasses.replace(conditions.rules, players=len(given)))
    require_seats(len(given), conditions.rules)
    if sprt and others:
        raise InputError(
            f"--sprt weighs two bots against each other, and here are {len(given)}. Give --games instead."
        )
    if games is None:
        games = MAX_GAMES if sprt else balanced_length(USUAL_GAMES, len(given))
    if not 1 <= games <= MAX_GAMES:
        raise InputError(f"A match has from 1 to {MAX_GAMES:,} games, not {games:,}.")
    addresses = list(map(address_in, given))
    if any(addresses):  # such a bot plays one game at a time, and may stand at a breakpoint
        if venue.scheduler:
            raise InputError("A cluster cannot reach a bot that runs on this machine. Leave out --scheduler.")
        if conditions.clock.is_fuel:
            raise InputError(
                "A bot that you have started yourself burns no fuel. Add --set clock.meter=time."
            )
        no_clock = dataclasses.replace(conditions.clock, move_time_us=0, bank_us=0)
        venue, conditions = dataclasses.replace(venue, jobs=1), replace(conditions, clock=no_clock)
    with ExitStack() as cleanup:
        store = cleanup.enter_context(kept_store(venue.dependencies.runtimes))
        found = {
            bot: _ATTACHED if address_in(bot) else contestant(bot, store, entered, venue)
            for bot in dict.fromkeys(given)
        }
        names = named_apart([found[bot].name for bot in given])
        bots = tuple(replace(found[bot], name=name) for bot, name in zip(given, names, strict=True))
        attached = {bot.name: address for bot, address in zip(bots, addresses, strict=True) if address}
        # A replay shows the cards of its mirror, so the bots must not be able to read it.
        venue.require_ready(
            store,
            [bot for bot in bots if bot.name not in attached],
            out or (entered.folder if entered else store.root),
            conditions,
            entered=False,
        )
        if out:
            cleanup.enter_context(_claimed(out))
        match = Match(
            bots,
            conditions,
            secrets.token_hex(16) if seed is None else seed,
            MatchScore(games, sprt, len(bots)),
            renamed={bot: name for bot in found if (name := names[given.index(bot)]) != found[bot].name},
        )
        on_progress(match)
        tables = cleanup.enter_context(venue.open_tables(store, bots, conditions))
        jobs = match.jobs(tables.size, attached)
        cleanup.callback(match.stop, out)
        for game in play_jobs(lambda: next(jobs, None), tables):
            match.take(game, out)
            on_progress(match)
            if match.score.is_over:
                break
    return match


def require_seats(bots: int, rules: Rules) -> None:
    if bots > MAX_PLAYERS:
        raise InputError(f"A table seats at most {MAX_PLAYERS}, and here are {bots} bots. Leave some out.")
    if rules.teams and bots != 2:
        raise InputError(f"Teams take two bots, each of which plays two seats, and here are {bots}.")
    if rules.sides != bots:
        raise InputError(
            f"A table of {rules.players} takes {counted(rules.players, 'bot')}, and here are {bots}. "
            f"Name one for each seat (a bot may be named more than once), or set players={bots}."
        )


@contextmanager
def _claimed(out: Path) -> Iterator[None]:
    """Of two matches that begin at once, only one can make the first batch's folder."""
    taken = InputError(f"{out} holds another match, or other games. Name a new folder.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        if any(out.glob("batch-*")) or (out / NIGHTS).exists() or any(out.rglob("game-*.jsonl")):
            raise taken
        (first := out / "batch-1").mkdir()
    except OSError as error:
        if isinstance(error, FileExistsError) and out.is_dir():
            raise taken from error
        raise InputError(f"Cannot make the folder {out}: {error.strerror}. Name another.") from error
    try:
        yield
    finally:
        with suppress(OSError):
            first.rmdir()  # only if it is empty
