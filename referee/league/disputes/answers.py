"""The evidence that the organiser weighs in a dispute, which changes no result, and then the answer.

An answer is a ruling like any other, or a refusal.
"""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from referee.base.errors import InputError
from referee.base.text import counted, printable, quoted, suggestion
from referee.league.disputes.cases import (
    MAX_TEXT_LENGTH,
    Dispute,
    DisputeStatus,
    Refusal,
    StoredDispute,
    as_text,
    as_they_stand,
    find_dispute,
    require_stored,
    save_dispute,
)
from referee.league.league import League
from referee.league.nights.play import OnProgress, make_ruling
from referee.records.history import overruling_beside
from referee.records.layout import NIGHT_RECORD, log_path
from referee.records.lines import Replay, now
from referee.records.playback import banks_in
from referee.records.replay import read_replay
from referee.records.transcript import paragraphs, seat_names
from referee.runner.rerun import Rerun, rerun_stored
from referee.runner.venue import Venue
from referee.sandbox.isolation import Isolation
from referee.scoring.rulings import Action, Ruling
from referee.scoring.series import Reason
from referee.verify.paths import verify

REFUSE = "refuse"
_MOST_FINDINGS = 10
_SLOWEST_MOVES = 3
_LOG_BYTES = 20_000  # of its end


class Verified(Struct, frozen=True):
    ok: bool | None  # None if it cannot be checked yet
    summary: str
    findings: tuple[str, ...] = ()


class MoveTimes(Struct, frozen=True):
    move: int  # 0 for the start
    bot: str
    played: str
    allowed_us: int | None
    charged_us: int
    wall_us: int
    host_us: int
    cpu_us: int


class Output(Struct, frozen=True):
    bot: str
    text: str
    is_whole: bool
    file: Path


class Evidence(Struct, frozen=True):
    dispute: Dispute
    replay: Path
    game: Verified
    night: Verified
    # The rest is empty unless the game verifies.
    verdict: tuple[str, ...] = ()  # in paragraphs: as it was played, and then any ruling
    times: tuple[MoveTimes, ...] = ()  # of the move in question, any overrun, and the slowest moves
    logs: tuple[Output, ...] = ()


def dispute_evidence(league: League, number: int) -> Evidence:
    """It is about the dispute's bot, and the one that made the move in question."""
    stored = require_stored(league, number)
    (dispute,), path = as_they_stand(league, [stored]), stored.replay_in(league)
    game, night = _verified(league, path, "The game"), _verified_night(league, stored.night)
    if not game.ok:
        return Evidence(dispute, path, game, night)
    replay = read_replay(path)
    seats, names = _seats_in_question(replay, stored), seat_names(replay.header)
    logs = tuple(_output(names[seat], log) for seat in seats if (log := log_path(path, seat)).exists())
    verdict = tuple(paragraphs(replay))
    with suppress(InputError):  # `night` tells of records that cannot be read
        if overruling := overruling_beside(path, replay.header):
            verdict += tuple(overruling.sentences())
    return Evidence(dispute, path, game, night, verdict, _times(replay, seats, stored.move), logs)


def rerun_dispute(league: League, number: int, isolation: Isolation | None = None) -> list[Rerun]:
    """Of the same bots unless erased, as they played. A night that is begun meanwhile waits for it."""
    stored = require_stored(league, number)
    replay = read_replay(stored.replay_in(league))
    venue = Venue(isolation or Isolation())
    bots, former = replay.header.bots, league.entrants.names()
    seats = [seat for seat in _seats_in_question(replay, stored) if not former.is_erased(bots[seat].name)]
    if not seats:
        raise InputError(f"Every bot in question has been erased, so dispute {number} cannot be run again.")
    with league.locks.between_nights() as is_quiet:
        if not is_quiet:
            raise InputError("Games are being timed now, which a rerun would disturb. Try again after them.")
        league.locks.announce(f"running the game of dispute {number} again")
        return [
            rerun
            for seat in seats
            for rerun in rerun_stored(replay, league.store, league.folder, venue, seat)
        ]


def _verified_night(league: League, night: str) -> Verified:
    folder = league.nights_folder / night
    if not (folder / NIGHT_RECORD).exists():
        return Verified(None, "The night has no record yet, so it cannot be verified.")
    return _verified(league, folder, "The night")


def _verified(league: League, path: Path, what: str) -> Verified:
    if not path.exists():
        return Verified(False, f"{what} is missing from the league's folder.")
    report = verify([path], key=league.vault.fingerprint())
    if report.ok:
        return Verified(True, f"{what} verifies.")
    findings = tuple(printable(str(problem)) for problem in report.problems[:_MOST_FINDINGS])
    return Verified(
        False, f"{what} FAILS to verify, with {counted(len(report.problems), 'finding')}.", findings
    )


def _seats_in_question(replay: Replay, stored: StoredDispute) -> list[int]:
    own = [seat for seat, name in enumerate(replay.header.names) if name == stored.bot]
    movers = [line.seat for number, line in enumerate(replay.moves, 1) if number == stored.move]
    at_fault = [
        seat
        for seat, fault in enumerate(replay.result.faults)
        if fault and replay.forfeited_move(seat) == max(stored.move, 1)
    ]
    return list(dict.fromkeys(own + movers + at_fault))


def _times(replay: Replay, seats: list[int], in_question: int) -> tuple[MoveTimes, ...]:
    names, banks, rows = seat_names(replay.header), banks_in(replay), []
    for number, line in enumerate(replay.moves, 1):
        if line.seat in seats and not line.by_referee:
            times = (banks[number - 1].allowed_us(line.seat), line.charged_us, line.wall_us, line.host_us)
            rows.append(MoveTimes(number, names[line.seat], str(line.played), *times, line.cpu_us))
    slowest = sorted(rows, key=lambda row: row.charged_us)[-_SLOWEST_MOVES:]
    rows = [row for row in rows if row.move == in_question or row in slowest]
    for seat in seats:
        if (fault := replay.result.faults[seat]) and (over := fault.overrun):
            number = 0 if fault.reason is Reason.NO_START else replay.forfeited_move(seat)
            times = (over.allowed_us, over.charged_us, over.wall_us, over.host_us)
            rows.append(MoveTimes(number, names[seat], str(fault.reason), *times, over.cpu_us))
    return tuple(sorted(rows, key=lambda row: row.move))


def _output(bot: str, log: Path) -> Output:
    printed = log.read_bytes()
    text = printable(printed[-_LOG_BYTES:].decode(errors="replace"), keep="\n\t")
    return Output(bot, text, len(printed) <= _LOG_BYTES, log)


def answer_dispute(
    league: League,
    number: int,
    action: str,
    reason: str,
    bot: str | None = None,
    *,
    venue: Venue | None = None,
    on_progress: OnProgress = lambda _: None,
) -> Dispute:
    """`action` is `refuse`, or that of a ruling. An award goes to the dispute's own bot, or else to `bot`."""
    if action not in (REFUSE, *Action):
        raise InputError(f"{quoted(action)} is no answer. {suggestion(action, [REFUSE, *Action])}")
    if bot is not None and action in (REFUSE, Action.VOID):
        raise InputError(f"Leave out the bot: to {action} takes none.")
    with league.locks.entries():
        stored = _unsettled(league, number)
        if action == REFUSE:
            save_dispute(league, replace(stored, refusal=_refusal(reason)))
            return find_dispute(league, number)
        ruling = _ruling(
            stored, Action(action), reason, None if bot is None else _at_the_table(league, stored, bot)
        )
        ruling.check_form()
        if action == Action.DISQUALIFY:
            save_dispute(league, replace(stored, to_disqualify=ruling.bot))
    make_ruling(league, ruling, stored.night, venue=venue, on_progress=on_progress)
    return find_dispute(league, number)


def _unsettled(league: League, number: int) -> StoredDispute:
    """A refusal is private, so it can still be reworded, or give way to a ruling."""
    stored = require_stored(league, number)
    (dispute,) = as_they_stand(league, [stored])
    if dispute.status not in (DisputeStatus.OPEN, DisputeStatus.REFUSED):
        raise InputError(f"Dispute {number} needs no answer. {dispute.summary}")
    return stored


def _refusal(reason: str) -> Refusal:
    if not 0 < len(reason.strip()) <= MAX_TEXT_LENGTH:
        raise InputError(f"Give the entrant a reason, of at most {MAX_TEXT_LENGTH:,} characters.")
    return Refusal(as_text(reason), now())


def _ruling(stored: StoredDispute, action: Action, reason: str, bot: str | None) -> Ruling:
    if action is Action.VOID:
        return Ruling(action, reason, stored.series, stored.game)
    if action is Action.AWARD:
        return Ruling(action, reason, stored.series, stored.game, bot or stored.bot)
    if bot is None:
        raise InputError("Name the bot to disqualify.")
    return Ruling(action, reason, bot=bot)


def _at_the_table(league: League, stored: StoredDispute, name: str) -> str:
    """As the night names it."""
    bots, former = (stored.bot, *stored.opponents), league.entrants.names()
    for bot in bots:
        if former.are_one(bot, name):
            return bot
    raise InputError(
        f"{quoted(name)} did not play in that game. {suggestion(name, map(former.current, bots))}"
    )
