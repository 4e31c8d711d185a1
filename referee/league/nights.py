"""What an organiser does with nights: play, resume, abandon and rule."""

import sqlite3
from dataclasses import replace
from os import PathLike

from referee.base.errors import HostError, InputError, is_disk_full
from referee.base.files import require_inside
from referee.league.announcing import AnnouncedError, begin_announced
from referee.league.beginning import begin, prepare
from referee.league.damage import in_charge
from referee.league.folder import League
from referee.league.index import index_night, index_with_games, load_and_index
from referee.league.night import UNFINISHED, Night
from referee.league.playing import NightInPlay, OnProgress
from referee.league.recording import add_ruling, add_sequel, close_night
from referee.league.relay import wait_for_round
from referee.league.settings import Settings
from referee.league.waiting import OnNews, leave_out
from referee.records.beacon import Beacon
from referee.records.documents import Announcement, Status
from referee.records.lines import Replay
from referee.runner.venue import Venue
from referee.scoring.rulings import Ruling


def _ignore(_progress: object) -> None:
    pass


def play_night(
    league: League,
    settings: Settings | None = None,
    *,
    seed: str | None = None,
    practice: bool = False,
    venue: Venue | None = None,
    on_progress: OnProgress = _ignore,
    skip_stuck_uploads: bool = False,
    on_news: OnNews = _ignore,
) -> Night:
    """Enter the uploads that wait, and play a new night between the league's entrants.

    If a night is announced, wait for its round instead, and play it with its own entrants and settings.
    """
    settings, venue = settings or league.settings(), venue or Venue()
    if announcement := league.open_announcement():
        if seed is not None or practice:
            raise AnnouncedError(announcement, "no other can be played before it")
        beacon = wait_for_round(announcement.beacon, settings.beacon, announcement.relay, on_news=on_news)
        return play_announced(league, announcement, beacon, venue, on_progress)
    with in_charge(league) as db:
        if announcement := league.open_announcement():
            raise AnnouncedError(announcement, "no other can be played before it")
        is_trial = practice or (seed is not None and not settings.counts)
        if settings.beacon and not is_trial and not league.night_without_record():
            raise InputError(
                "This league's deals come from a beacon, so a night is announced first. "
                "Run `referee announce`, or add --practice."
            )
        stuck = prepare(league, settings, venue, skip_stuck_uploads, on_news)
        night = begin(league, settings, seed, practice)
        leave_out(league, stuck, night.id, on_news)
        index_night(db, night)
        _play_out(league, db, night, venue, on_progress)
    return night


def play_announced(
    league: League, announcement: Announcement, beacon: Beacon, venue: Venue, on_progress: OnProgress
) -> Night:
    """`beacon` is the announcement's, with a signature that has been checked."""
    plan = announcement.plan
    with in_charge(league) as db:
        if league.open_announcement() != announcement:
            raise InputError(f"Another command has begun or abandoned night {plan.night} meanwhile.")
        venue.require_ready(league.store, plan.entrants, league.folder, plan.conditions)
        night = begin_announced(league, announcement, beacon)
        index_night(db, night)
        _play_out(league, db, night, venue, on_progress)
    return night


def resume_night(league: League, *, venue: Venue | None = None, on_progress: OnProgress = _ignore) -> Night:
    """Go on from the last finished game, with the night's own settings and bot versions."""
    venue = venue or Venue()
    with in_charge(league) as db:
        row = db.execute("SELECT id FROM nights WHERE status = ? ORDER BY number", (UNFINISHED,)).fetchone()
        if row is None:
            raise InputError(f"{league.folder} has no unfinished night. `referee night` begins a new one.")
        night = load_and_index(db, league.nights_folder / row["id"])
        if night.plan.beacon and not night.plan.beacon.signature:
            raise InputError(f"Night {night.id} was being abandoned. Run `referee night --abandon` again.")
        venue.require_ready(league.store, night.plan.entrants, league.folder, night.plan.conditions)
        _play_out(league, db, night, venue, on_progress)
    return night


def abandon_night(league: League) -> Night:
    """Close the unfinished or announced night as it stands. It counts for nothing, and reveals its secret."""
    with in_charge(league) as db:
        if announcement := league.open_announcement():
            begin_announced(league, announcement, announcement.beacon)
        folder = league.night_without_record()
        if folder is None:
            raise InputError(f"{league.folder} has no unfinished night to abandon.")
        night = load_and_index(db, folder)
        _take_up(league, db, night)
        close_night(league, night, Status.ABANDONED)
        index_night(db, night)
    return night


def make_ruling(
    league: League,
    ruling: Ruling,
    night: str | PathLike[str] | None = None,
    *,
    about: Replay | None = None,
    venue: Venue | None = None,
    on_progress: OnProgress = _ignore,
) -> Night:
    """Rule on a finished night, by default the latest, and play any games that the ruling calls for.

    `about` is the replay that the organiser has in hand. It must be the one that stands for its game.
    """
    venue = venue or Venue()
    with in_charge(league) as db:
        ruled = Night.load(league.night_folder(night))
        if ruled.status != Status.FINISHED:
            advice = (
                "Finish it with `referee night --resume`."
                if ruled.awaits_record
                else "It counts for nothing."
            )
            raise InputError(
                f"Night {ruled.id} is {ruled.status}, so there is no result to rule on. {advice}"
            )
        if about:
            ruled.require_standing(about)
        if ruling.bot:  # the night may know it by a former name
            ruling = replace(ruling, bot=league.entrants.names().among(ruled.scoreboard.entrants, ruling.bot))
        ruled.take_ruling(ruling)
        if ruled.awaits_record:
            due = {name for series in ruled.scoreboard.open_series() for name in series.bots}
            bots = [bot for bot in ruled.plan.entrants if bot.name in due]
            for bot in bots:
                if league.entrants.names().is_erased(bot.name) and not league.store.has(bot.digest):
                    raise InputError(f"That ruling needs more games of {bot.name}, which has been erased.")
            venue.require_ready(league.store, bots, league.folder, ruled.plan.conditions)
        add_ruling(league, ruled)
        index_with_games(db, ruled)
        if ruled.awaits_record:
            _play_out(league, db, ruled, venue, on_progress)
    return ruled


def _take_up(league: League, db: sqlite3.Connection, night: Night) -> NightInPlay:
    require_inside(league.folder, [*night.folder.glob("*"), *night.folder.glob("*/*.partial")])
    in_play = NightInPlay(league, db, night)
    in_play.settle_interrupted_games()
    return in_play


def _play_out(
    league: League, db: sqlite3.Connection, night: Night, venue: Venue, on_progress: OnProgress
) -> None:
    resume = "No finished game is lost: go on with `referee night --resume`."
    try:
        _take_up(league, db, night).play(venue, on_progress)
        if night.record:
            add_sequel(league, night)
        else:
            close_night(league, night, Status.FINISHED)
        index_night(db, night)
    except HostError as error:
        raise HostError(f"{error} {resume}") from error
    except (OSError, sqlite3.OperationalError) as error:
        if isinstance(error, BrokenPipeError):
            raise
        cause = "the disk is full. Free some space" if is_disk_full(error) else error
        raise HostError(f"Night {night.id} has stopped: {cause}. {resume}") from error
