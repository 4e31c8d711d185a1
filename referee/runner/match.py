"""A match, to see which of two to five bots is the strongest, or how one does against each of several.

It needs no league, and signs nothing.
"""

import dataclasses
import fcntl
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, overload

from msgspec.structs import replace

from referee.base.errors import InputError
from referee.base.folder_lock import holding
from referee.base.text import counted
from referee.bots.names import named_apart
from referee.bots.store import Entered, Store
from referee.durak import Rules
from referee.durak.rules import MAX_PLAYERS
from referee.records.layout import replay_name
from referee.records.lines import Conditions, Entrant, Replay
from referee.records.replay import save_game
from referee.runner.contestants import Contestant, address_in, contestant, fetch_again, kept_store
from referee.runner.coordinator import LogAllowance, play_jobs
from referee.runner.match_folder import Plan, begun, copies_in, drop_copies, reopened, saved_games, set_aside
from referee.runner.venue import Venue
from referee.scoring.match import MatchScore, shares_by_deal
from referee.scoring.match_schedule import balanced_length, batches, deal_of, seating_of
from referee.scoring.seeds import match_seeds, secret_from_text
from referee.scoring.series import Batch, GameResult, Reason
from referee.scoring.statistics import Mean, Sprt, mean_of
from referee.table.game import PlayedGame
from referee.table.job import Job

USUAL_GAMES = 100
MAX_GAMES = 1_000_000
MAX_OPPONENTS = 100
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
    readings: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of those that were named by path
    _held: dict[int, PlayedGame] = field(default_factory=dict, init=False, repr=False)  # until they count
    _attempts: dict[int, int] = field(default_factory=dict, init=False, repr=False)  # before it was resumed

    @property
    def matches(self) -> list["Match"]:
        return [self]

    def take(self, game: PlayedGame, out: Path | None) -> None:
        result = _result_of(game.replay)
        if result.reason is Reason.VOID:
            if out:
                save_game(*game, out, None)
            return
        self._held[result.number] = game
        self.score.record(result)
        self._keep_counted(out)

    def take_saved(self, game: PlayedGame, path: Path) -> bool:
        """Returns whether it is a game of this match, and one that it does not have yet."""
        header = game.replay.header
        job = self._job(Batch(header.series, range(header.game, header.game + 1), header.attempt), {})
        planned = (job.seated, job.conditions, job.seeds[header.game])
        if planned != (header.bots, header.conditions, header.seeds) or header.game > self.score.planned:
            return False
        self._attempts[header.game] = max(header.attempt, self._attempts.get(header.game, 0))
        if not game.replay.result.void and self.replays.setdefault(header.game, path) != path:
            return False
        self.take(game, None)
        return True

    def stop(self, out: Path | None) -> None:
        """However the match ends, `out` then holds just the games that are in its score."""
        self.score.stop()
        self._keep_counted(out)
        for number in [number for number in self.replays if not self.score.has_counted(number)]:
            set_aside(self.replays.pop(number))  # an earlier stop saved it, and it lies beyond the end

    def _keep_counted(self, out: Path | None) -> None:
        for number in sorted(filter(self.score.has_counted, self._held.keys() - self.score.waiting.keys())):
            game = self._held[number]
            for name, fault in zip(game.replay.header.names, game.replay.result.faults, strict=True):
                known = self.first_forfeits.get(name)
                if fault and (known is None or number < known.replay.header.game):
                    self.first_forfeits[name] = game
            if out and number not in self.replays:
                self.replays[number], _ = save_game(*game, out, None)
            del self._held[number]  # last, so that `stop` does again what Ctrl-C cuts short

    def jobs(self, name: str, numbers: range, attached: Mapping[str, str]) -> Iterator[Job]:
        """What is left of a batch. Only a job's first game can be a later attempt."""
        cuts = [index for index, number in enumerate(numbers) if not index or number in self._attempts]
        for start, end in pairwise([*cuts, len(numbers)]):
            if (left := numbers[start + (numbers[start] in self.replays) : end]) and not self.score.is_over:
                yield self._job(Batch(name, left, 1 + self._attempts.get(left[0], 0)), attached)

    def _job(self, batch: Batch, attached: Mapping[str, str]) -> Job:
        secret, rules = secret_from_text(self.seed), self.conditions.rules
        bots = tuple(self.bots[bot] for bot in seating_of(batch.numbers[0], rules.sides))
        seeds = {n: match_seeds(secret, deal_of(n, rules.sides), rules.players) for n in batch.numbers}
        return Job(batch, bots, self.conditions, seeds, attached=attached)


@dataclass
class Against:
    """One bot's matches against several, all on the same deals."""

    bots: tuple[Entrant, ...]
    seed: str
    matches: list[Match]  # by opponent

    @property
    def deals(self) -> int:
        """Those that were played from both seats against all."""
        return shares_by_deal([match.score for match in self.matches]).total()

    @property
    def overall(self) -> Mean | None:
        """The bot's win rate on those deals."""
        return mean_of(shares_by_deal([match.score for match in self.matches]).items())


OnProgress = Callable[[Match | Against], None]


@overload
def play_match(first: str | Path, *, against: Sequence[str | Path], **options: Any) -> Against: ...
@overload
def play_match(first: str | Path, second: str | Path, *others: str | Path, **options: Any) -> Match: ...
def play_match(  # type: ignore[misc]
    first: str | Path,
    second: str | Path | None = None,
    *others: str | Path,
    against: Sequence[str | Path] = (),
    games: int | None = None,
    sprt: Sprt | None = None,
    seed: str | None = None,
    conditions: Conditions | None = None,
    entered: Entered | None = None,
    venue: Venue | None = None,
    out: str | Path | None = None,
    on_progress: OnProgress = lambda match: None,
) -> Match | Against:
    """Play each deal from every seat, until `games` are over, `sprt` has its answer or a bot does not start.

    A bot is a path, a sample's name or one of `entered`, perhaps with arguments after it, or the address of
    one that is already running. Rules that leave the number of players at two take it from the bots.
    With `against`, `first` plays such a match with each of those.
    """
    if (second is None) != bool(against) or isinstance(against, str):
        raise InputError("Name one bot, and then either its opponents at one table, or a list for --against.")
    out = None if out is None else Path(out)
    given = [str(bot) for bot in (first, second, *others, *against) if bot is not None]
    venue, conditions, sides = venue or Venue(), conditions or Conditions(), 2 if against else len(given)
    if conditions.rules.players == 2 and sides <= MAX_PLAYERS:
        conditions = replace(conditions, rules=dataclasses.replace(conditions.rules, players=sides))
    if games is None:
        games = MAX_GAMES if sprt else balanced_length(USUAL_GAMES, min(sides, MAX_PLAYERS))
    _require_playable(len(given), bool(against), games, sprt, conditions.rules)
    if any(map(address_in, given)):  # such a bot plays one game at a time, and may stand at a breakpoint
        if venue.scheduler:
            raise InputError("A cluster cannot reach a bot that runs on this machine. Leave out --scheduler.")
        if conditions.clock.is_fuel:
            raise InputError(
                "A bot that you have started yourself burns no fuel. Add --set clock.meter=time."
            )
        no_clock = dataclasses.replace(conditions.clock, move_time_us=0, bank_us=0)
        venue, conditions = dataclasses.replace(venue, jobs=1), replace(conditions, clock=no_clock)
    with ExitStack() as cleanup:
        store, found = cleanup.enter_context(kept_store(venue.dependencies.runtimes)), {}
        readings = {}
        for text in dict.fromkeys(given):
            found[text], readings[text] = (
                (Contestant(_ATTACHED), ()) if address_in(text) else contestant(text, store, entered, venue)
            )
            _hold(found[text].bot, store, cleanup)
        names = named_apart([found[text].bot.name for text in given])
        contestants = tuple(
            replace(found[text], bot=replace(found[text].bot, name=name))
            for text, name in zip(given, names, strict=True)
        )
        attached = {name: at for text, name in zip(given, names, strict=True) if (at := address_in(text))}
        seed = secrets.token_hex(16) if seed is None else seed
        played = _unplayed(plan := Plan(contestants, bool(against), games, sprt, seed, conditions))
        played.matches[0].readings = {
            names[given.index(text)]: read for text, read in readings.items() if read
        }
        played.matches[0].renamed = {
            text: name for text in found if (name := names[given.index(text)]) != found[text].bot.name
        }
        # A replay shows the cards of its mirror, so the bots must not be able to read it.
        private = out or (entered.folder if entered else store.root)
        stored = [one.bot for one in contestants if one.bot.digest]
        venue.require_ready(store, stored, private, conditions, entered=False)
        if out:
            cleanup.enter_context(begun(out, plan, store))
        _play(played, store, venue, out, LogAllowance(), attached, on_progress)
        if out:
            drop_copies(out)
    return played


def resume_match(
    folder: str | Path,
    *,
    entered: Entered | None = None,
    venue: Venue | None = None,
    on_progress: OnProgress = lambda match: None,
) -> Match | Against:
    """Play what the match in `folder` still lacks, with the versions, deals and conditions that it had."""
    out, venue, logs = Path(folder), venue or Venue(), LogAllowance()
    with reopened(out) as plan, ExitStack() as cleanup:
        _require_playable(len(plan.contestants), plan.against, plan.games, plan.sprt, plan.conditions.rules)
        played = _saved(plan, out, logs)
        if wanted := _still_playing(played):
            store = cleanup.enter_context(kept_store(venue.dependencies.runtimes))
            for one in (one for one in plan.contestants if one.bot in wanted):
                if not one.bot.digest:
                    raise InputError(
                        "This match has a bot that you started yourself, and nothing shows that it is still "
                        "the same one. Begin a new match."
                    )
                fetch_again(one, store, copies_in(out), entered)
                _hold(one.bot, store, cleanup)
            venue.require_ready(store, wanted, out, plan.conditions, entered=False)
            _play(played, store, venue, out, logs, {}, on_progress)
        for match in played.matches:
            match.stop(out)
        drop_copies(out)
    return played


def _unplayed(plan: Plan) -> Match | Against:
    bots = tuple(one.bot for one in plan.contestants)
    tables = [(bots[0], other) for other in bots[1:]] if plan.against else [bots]
    matches = [
        Match(own, plan.conditions, plan.seed, MatchScore(plan.games, plan.sprt, len(own))) for own in tables
    ]
    return Against(bots, plan.seed, matches) if plan.against else matches[0]


def _saved(plan: Plan, out: Path, logs: LogAllowance) -> Match | Against:
    played, ends = _unplayed(plan), []

    def take(path: Path, game: PlayedGame) -> None:
        header, match = game.replay.header, _match_of(game, played)
        is_in_place = path == out / replay_name(header.series, header.game, header.attempt)
        if not (is_in_place and match.take_saved(game, path)):
            raise InputError(f"{path} is no game of this match, or a second copy. Move it out of the folder.")
        logs.charge(game)

    for path, game in saved_games(out):
        if _result_of(game.replay).reason is Reason.NO_START:
            ends.append((path, game))  # last, since games that other tables had played by then did count
        else:
            take(path, game)
    for path, game in ends:
        take(path, game)
    return played


def _play(
    played: Match | Against,
    store: Store,
    venue: Venue,
    out: Path | None,
    logs: LogAllowance,
    attached: Mapping[str, str],
    on_progress: OnProgress,
) -> None:
    on_progress(played)
    first, is_against = played.matches[0], isinstance(played, Against)
    with venue.open_tables(store, _still_playing(played), first.conditions) as tables, ExitStack() as cleanup:
        jobs = (
            job
            for batch in batches(first.score.planned, -(-tables.size // len(played.matches)), len(first.bots))
            for index, match in enumerate(played.matches, 1)
            for job in match.jobs(batch.id + f"-against-{index}" * is_against, batch.numbers, attached)
        )
        for match in played.matches:
            cleanup.callback(match.stop, out)
        for game in play_jobs(lambda: next(jobs, None), tables, logs=logs):
            _match_of(game, played).take(game, out)
            on_progress(played)
            scores = [match.score for match in played.matches]
            if all(one.is_over for one in scores) and any(len(one.games) < one.planned for one in scores):
                break  # after the last planned game the tables come free by themselves, for the next match


def _still_playing(played: Match | Against) -> list[Entrant]:
    return list({bot: None for match in played.matches if not match.score.is_over for bot in match.bots})


def _match_of(game: PlayedGame, played: Match | Against) -> Match:
    bots = game.replay.header.bots
    return next((match for match in played.matches if match.bots[-1] in bots), played.matches[0])


def _result_of(replay: Replay) -> GameResult:
    """A larger table plays on without a bot that did not start, but a match would learn nothing from it."""
    is_absent = any(fault and fault.reason is Reason.NO_START for fault in replay.result.faults)
    result = replay.game_result
    return result._replace(reason=Reason.NO_START) if is_absent and not replay.result.void else result


def _hold(bot: Entrant, store: Store, cleanup: ExitStack) -> None:
    """So that no other match clears it from the cache."""
    if bot.digest:
        cleanup.enter_context(holding(store.root / bot.digest, fcntl.LOCK_SH))


def _require_playable(bots: int, against: bool, games: int, sprt: Sprt | None, rules: Rules) -> None:
    if against and rules.sides != 2:
        raise InputError(f"--against plays at tables of two, or in teams, and not at one of {rules.players}.")
    if against and not 1 <= bots - 1 <= MAX_OPPONENTS:
        raise InputError(f"--against takes from 1 to {MAX_OPPONENTS} bots, and here are {bots - 1}.")
    require_seats(2 if against else bots, rules)
    if sprt and (against or bots > 2):
        raise InputError(
            "--sprt weighs two bots against each other. Name just two, without --against, or give --games."
        )
    if not 1 <= (total := games * (bots - 1 if against else 1)) <= MAX_GAMES:
        raise InputError(f"A match has from 1 to {MAX_GAMES:,} games, not {total:,}.")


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
