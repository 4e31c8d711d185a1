"""Disputes: how one is kept, where it stands by its own file and its night's records, and how it is filed.

One is taken if there is a result to dispute and the entrant is within the limits. It is kept as
private/disputes/NUMBER.json, and whoever writes one holds the entries lock.
"""

import dataclasses
import logging
import re
from datetime import UTC, datetime
from enum import StrEnum
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, structs

from referee.base.errors import InputError
from referee.base.files import make_folder, read_bytes, write_atomically
from referee.base.limits import MIB
from referee.base.text import counted, printable
from referee.league.entrants.registry import Names
from referee.league.league import League
from referee.league.nights.night import UNFINISHED
from referee.league.results.queries import GameFilter, GameSummary, NightSummary, find_games, list_nights
from referee.records.documents import FolderName, RulingRecord, Status
from referee.records.formats import decode, encode_line
from referee.records.history import overrulings, rulings_in
from referee.records.layout import replay_name
from referee.records.lines import Ordinal, now
from referee.scoring.rulings import Action, Ruling
from referee.scoring.series import Reason

MAX_TEXT_LENGTH = 2_000  # of a dispute, and of a refusal
MOST_ABOUT_A_NIGHT = 10  # these three for each entrant
MOST_IN_A_ROW, WITHIN_SECONDS = 5, 600

_FILE_NAME = re.compile(r"[1-9][0-9]{0,8}\.json")

_log = logging.getLogger(__name__)


class Refusal(Struct, frozen=True):
    reason: str
    written: str


class StoredDispute(Struct, frozen=True, kw_only=True):
    """A ruling is not noted here but found in the night's records, so the two can never disagree."""

    format: int = 1
    number: int
    bot: str  # these two as the night names them
    opponents: tuple[str, ...]
    night: FolderName
    series: FolderName
    game: Ordinal
    attempt: Ordinal
    move: int  # 0 for the deal and the start
    text: str | None  # None once its author is erased
    filed: str
    after_record: int  # the place in the league's chain of the night's last ruling by then, or 0
    to_disqualify: str | None = None  # if the organiser has set out to answer it so
    refusal: Refusal | None = None

    def replay_in(self, league: League) -> Path:
        return league.nights_folder / self.night / replay_name(self.series, self.game, self.attempt)


def read_disputes(league: League, name: str | None = None) -> list[StoredDispute]:
    """Oldest first: all, or those of one entrant, under any of its names."""
    stored = filter(None, (read_dispute(league, number) for number in _numbers(league)))
    if name is None:
        return list(stored)
    former = league.entrants.names()
    return [each for each in stored if former.are_one(each.bot, name)]


def read_dispute(league: League, number: int) -> StoredDispute | None:
    """One that cannot be read is passed over with a warning, so that it holds up no other."""
    path = _folder(league) / f"{number}.json"
    if not (_FILE_NAME.fullmatch(path.name) and path.exists()):
        return None
    try:
        stored = decode(read_bytes(path, MIB), StoredDispute)
    except (InputError, ValueError) as error:
        _warn_once(f"{path} is damaged ({error}). Put it back from a backup.")
        return None
    if stored.format != 1:
        _warn_once(f"{path} was written by a newer durak-referee. Upgrade this one.")
        return None
    return structs.replace(stored, number=number)


def save_dispute(league: League, stored: StoredDispute) -> None:
    league.require_inside()
    make_folder(_folder(league), private=True)
    write_atomically(_folder(league) / f"{stored.number}.json", encode_line(stored), private=True)


def erase_disputes(league: League, name: str) -> None:
    """What the entrant wrote, and what was written to them. The files stay, so that no number comes twice."""
    for stored in read_disputes(league, name):
        save_dispute(league, structs.replace(stored, text=None, refusal=None))


def as_text(text: str) -> str:
    """In lines, with whatever else a terminal or a page would obey spelled out."""
    return printable("\n".join(text.strip().splitlines()), keep="\n\t")


def _folder(league: League) -> Path:
    return league.private_folder / "disputes"


def _numbers(league: League) -> list[int]:
    return sorted(int(path.stem) for path in _folder(league).glob("*") if _FILE_NAME.fullmatch(path.name))


@cache
def _warn_once(problem: str) -> None:
    _log.warning("%s", problem)


# Where a dispute stands.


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
        told = dataclasses.replace(ruling, bot=ruling.bot and former.current(ruling.bot)).describe()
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


# Filing one.


class NotFiledError(InputError):
    """Its message is fit for the entrant to read."""


class NoSuchGameError(NotFiledError):
    pass


class NotAtTheTableError(NotFiledError):
    pass


class NotDisputableError(NotFiledError):
    pass


class TooSoonError(NotFiledError):
    def __init__(self, seconds: float) -> None:
        limit = f"{MOST_IN_A_ROW} disputes in {WITHIN_SECONDS // 60} minutes"
        super().__init__(f"The limit is {limit}. Try again in {seconds:.0f} s.")
        self.seconds = seconds


class Filed(NamedTuple):
    dispute: Dispute
    is_new: bool  # False if the same words about the same move had already come


def file_dispute(league: League, name: str, game: str, move: int, text: str) -> Filed:
    """`game` is NIGHT/SERIES/game-1, as in the address of its page. Move 0 is the deal and the start."""
    if not 0 < len(text.strip()) <= MAX_TEXT_LENGTH:
        raise NotFiledError(f"Say what went wrong, in at most {MAX_TEXT_LENGTH:,} characters.")
    with league.locks.entries():
        played = _published_game(league, game)
        bot = _name_at_the_table(played, name, league.entrants.names())
        if not 0 <= move <= _last_move(played):
            raise NotFiledError(f"That game's moves go from 0, the deal, to {_last_move(played)}.")
        own = read_disputes(league, name)
        on_game = as_they_stand(league, [each for each in own if each.replay_in(league) == played.replay])
        for earlier in on_game:
            if (earlier.move, earlier.text) == (move, as_text(text)):
                return Filed(earlier, False)
        for earlier in on_game:
            if earlier.status is DisputeStatus.OPEN:
                raise NotDisputableError(f"Your dispute {earlier.number} about this game is still open.")
        rulings = rulings_in(league.nights_folder / played.night)
        _require_result(league, played)
        _require_within_limits(own, played.night)
        stored = StoredDispute(
            number=max(_numbers(league), default=0) + 1,
            bot=bot,
            opponents=tuple(other for other in dict.fromkeys(played.bots) if other != bot),
            night=played.night,
            series=played.series,
            game=played.game,
            attempt=played.attempt,
            move=move,
            text=as_text(text),
            filed=now(),
            after_record=rulings[-1].sequence if rulings else 0,
        )
        save_dispute(league, stored)
    return Filed(as_they_stand(league, [stored])[0], True)


def _published_game(league: League, address: str) -> GameSummary:
    """The address is only ever looked up, and never made into a path."""
    match address.split("/"):
        case [night, series, stem] if any(each.id == night for each in list_nights(league)):
            for game in find_games(league, GameFilter(night=night, series=series, public=True)):
                if game.replay.stem == stem:
                    return game
    raise NoSuchGameError("There is no such game, or it is not published yet.")


def _name_at_the_table(game: GameSummary, name: str, former: Names) -> str:
    for bot in game.bots:
        if former.are_one(bot, name) and not former.is_erased(bot):
            return bot
    raise NotAtTheTableError(f"Your token is for {name}, and only a bot that played a game may dispute it.")


def _last_move(game: GameSummary) -> int:
    """A forfeit that ends a game is a move beyond those that were played."""
    return game.moves + (game.played_reason.is_forfeit and game.played_reason is not Reason.NO_START)


def _require_result(league: League, game: GameSummary) -> None:
    if any(night.id == game.night and night.status == Status.ABANDONED for night in list_nights(league)):
        raise NotDisputableError("That night was abandoned, so none of its games counts.")
    ruled = overrulings(league.nights_folder / game.night).get(f"{game.series}/{game.replay.name}")
    if ruled and ruled.series.is_wiped_out:
        raise NotDisputableError("A disqualification has decided this series, so none of its games counts.")
    if game.reason is Reason.VOID:
        raise NotDisputableError("This game is void. You can dispute the one that is played in its place.")


def _require_within_limits(own: list[StoredDispute], night: str) -> None:
    """From the files, so that neither a restart nor a new token begins the count anew."""
    if sum(each.night == night for each in own) >= MOST_ABOUT_A_NIGHT:
        raise NotDisputableError(
            f"The limit is {MOST_ABOUT_A_NIGHT} disputes about one night. Speak to the organiser."
        )
    if len(own) >= MOST_IN_A_ROW:
        age = datetime.now(UTC) - datetime.fromisoformat(own[-MOST_IN_A_ROW].filed)
        if 0 <= age.total_seconds() < WITHIN_SECONDS:
            raise TooSoonError(WITHIN_SECONDS - age.total_seconds())
