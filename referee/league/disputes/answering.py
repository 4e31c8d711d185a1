"""The organiser's answer to a dispute: a ruling like any other, or a refusal."""

from msgspec.structs import replace

from referee.base.errors import InputError
from referee.base.text import quoted, suggestion
from referee.league.disputes.listing import (
    Dispute,
    DisputeStatus,
    as_they_stand,
    find_dispute,
    require_stored,
)
from referee.league.disputes.storing import MAX_TEXT_LENGTH, Refusal, StoredDispute, as_text, save_dispute
from referee.league.folder import League
from referee.league.nights import make_ruling
from referee.league.playing import OnProgress
from referee.records.lines import now
from referee.runner.venue import Venue
from referee.scoring.rulings import Action, Ruling

REFUSE = "refuse"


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
