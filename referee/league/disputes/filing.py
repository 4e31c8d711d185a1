"""Takes a dispute from an entrant, if there is a result to dispute and the entrant is within the limits."""

from datetime import UTC, datetime
from typing import NamedTuple

from referee.base.errors import InputError
from referee.league.disputes.listing import Dispute, DisputeStatus, as_they_stand
from referee.league.disputes.storing import (
    MAX_TEXT_LENGTH,
    StoredDispute,
    as_text,
    next_number,
    read_disputes,
    save_dispute,
)
from referee.league.entrants.names import Names
from referee.league.folder import League
from referee.league.results.games import GameFilter, GameSummary, find_games
from referee.league.results.nights import list_nights
from referee.records.documents import Status
from referee.records.history import overrulings, rulings_in
from referee.records.lines import now
from referee.scoring.series import Reason

MOST_ABOUT_A_NIGHT = 10  # these three for each entrant
MOST_IN_A_ROW, WITHIN_SECONDS = 5, 600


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
            number=next_number(league),
            bot=bot,
            opponents=tuple(other for other in played.bots if other != bot),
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
