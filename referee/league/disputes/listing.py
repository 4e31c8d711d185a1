"""Where each dispute stands, from its own file and its night's records."""

from dataclasses import replace
from enum import StrEnum
from functools import cache, partial

from msgspec import Struct

from referee.base.errors import InputError
from referee.base.text import counted, printable
from referee.league.disputes.storing import StoredDispute, as_text, read_dispute, read_disputes
from referee.league.entrants.names import Names
from referee.league.folder import League
from referee.league.night import UNFINISHED
from referee.league.results.games import GameFilter, find_games
from referee.league.results.nights import NightSummary, list_nights
from referee.records.documents import RulingRecord, Status
from referee.records.history import rulings_in
from referee.scoring.rulings import Action, Ruling
from referee.scoring.series import Reason


class DisputeStatus(StrEnum):
    OPEN = "open"
    RULED = "ruled"
    REFUSED = "refused"
    LAPSED = "lapsed"  # nothing is left to rule on, or nobody to answer


class Dispute(Struct, frozen=True, kw_only=True):
    """As its entrant and the organiser see it. docs/reference/server.md is the reference."""

    number: int
    bot: str  # these two by today's names
    opponents: tuple[str, ...]
    game: str  # NIGHT/SERIES/game-1
    move: int
    text: str
    filed: str
    status: DisputeStatus
    summary: str  # where it stands, in words and by today's names
    reason: str | None = None  # the organiser's
    answered: str | None = None
    ruling: Ruling | None = None
    played_again: str | None = None  # the attempt that has taken the place of `game`


def list_disputes(league: League, name: str | None = None) -> list[Dispute]:
    """Oldest first: all, or those of one entrant."""
    return as_they_stand(league, read_disputes(league, name))


def find_dispute(league: League, number: int) -> Dispute:
    return as_they_stand(league, [require_stored(league, number)])[0]


def require_stored(league: League, number: int) -> StoredDispute:
    if stored := read_dispute(league, number):
        return stored
    raise InputError(f"This league has no dispute {number}. `referee disputes --all` lists them.")


def reminder(league: League) -> str | None:
    """For the organiser, if any dispute is open. It never fails the work that it follows."""
    try:
        count = sum(dispute.status is DisputeStatus.OPEN for dispute in list_disputes(league))
    except InputError as error:
        return f"The disputes cannot be listed. {error}"
    return f"Still open: {counted(count, 'dispute')}. See `referee disputes`." if count else None


def as_they_stand(league: League, disputes: list[StoredDispute]) -> list[Dispute]:
    nights = {night.id: night for night in list_nights(league)} if disputes else {}
    rulings = cache(lambda night: rulings_in(league.nights_folder / night))
    former = league.entrants.names()
    return [
        _as_it_stands(league, each, former, nights.get(each.night), rulings(each.night)) for each in disputes
    ]


def _as_it_stands(
    league: League,
    stored: StoredDispute,
    former: Names,
    night: NightSummary | None,
    rulings: list[RulingRecord],
) -> Dispute:
    dispute = partial(
        Dispute,
        number=stored.number,
        bot=former.current(stored.bot),
        opponents=tuple(map(former.current, stored.opponents)),
        game=f"{stored.night}/{stored.series}/{stored.replay_in(league).stem}",
        move=stored.move,
        text=stored.text or "",
        filed=stored.filed,
    )
    if night and (record := next((each for each in reversed(rulings) if _answers(each, stored)), None)):
        ruling = record.ruling
        told = replace(ruling, bot=ruling.bot and former.current(ruling.bot)).describe()
        is_void = ruling.action is Action.VOID
        outcome, played_again = _outcome(league, stored, former) if is_void else ("", None)
        return dispute(
            status=DisputeStatus.RULED,
            summary=printable(f"The organiser has ruled: {told}. {outcome}".rstrip()),
            reason=as_text(ruling.reason),
            answered=record.written,
            ruling=ruling,
            played_again=played_again,
        )
    if refusal := stored.refusal:
        summary = "The organiser has refused it."
        return dispute(
            status=DisputeStatus.REFUSED, summary=summary, reason=refusal.reason, answered=refusal.written
        )
    if stored.text is None:
        return dispute(status=DisputeStatus.LAPSED, summary="Its author has been erased from the league.")
    if night is None or night.status == Status.ABANDONED:
        summary = f"The night was {'abandoned' if night else 'lost'}, so this game counts for nothing."
        return dispute(status=DisputeStatus.LAPSED, summary=summary)
    summary = "It waits for the organiser."
    if night.status == UNFINISHED:
        summary += " No ruling can be made until the night is over."
    if night.practice:
        summary += " The night is for practice, and does not count in the season."
    return dispute(status=DisputeStatus.OPEN, summary=summary)


def _answers(record: RulingRecord, stored: StoredDispute) -> bool:
    ruling = record.ruling
    if record.sequence <= stored.after_record:
        return False
    if ruling.action is not Action.DISQUALIFY:
        return (ruling.series, ruling.game) == (stored.series, stored.game)
    # At a larger table the game still counts among those that are left.
    return ruling.bot in (stored.bot, stored.to_disqualify) or (ruling.bot,) == stored.opponents


def _outcome(league: League, stored: StoredDispute, former: Names) -> tuple[str, str | None]:
    """Of playing the game again: a sentence, and the new attempt."""
    games = find_games(league, GameFilter(night=stored.night, series=stored.series, public=True))
    last = next((game for game in reversed(games) if game.game == stored.game), None)
    if last is None or last.attempt == stored.attempt or last.reason is Reason.VOID:
        return "It is to be played again on the same deal.", None
    winner = former.current(last.winner) if last.winner else "nobody"
    sentence = f"It was played again on the same deal, and {winner} won it."
    return sentence, f"{stored.night}/{stored.series}/{last.replay.stem}"
