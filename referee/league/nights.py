"""What an organiser does with nights: play, resume, abandon and rule."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from referee.base.errors import HostError, InputError
from referee.league.chain import add_ruling, add_sequel, close_night, write_record
from referee.league.folder import League, night_number
from referee.league.index import catch_up, index_night, load_and_index
from referee.league.night import UNFINISHED, Night
from referee.league.planning import seeded_entrants
from referee.league.playing import OnProgress, Sitting
from referee.league.settings import Settings
from referee.league.vault import new_secret
from referee.replay.layout import NIGHT_RECORD, PLAN
from referee.replay.lines import Replay
from referee.replay.records import Plan, Status
from referee.replay.writing import now
from referee.runner.venue import Venue
from referee.scoring.rulings import Ruling
from referee.scoring.seeds import commitment_to, secret_from_text


class UnfinishedNightError(InputError):
    def __init__(self, night: str) -> None:
        super().__init__(
            f"Night {night} is unfinished. Go on with `referee night --resume`, "
            "or give it up with `referee night --abandon`."
        )
        self.night = night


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
) -> Night:
    """Play a new night between the league's entrants."""
    settings, venue = settings or league.settings(), venue or Venue()
    with _in_charge(league) as db:
        if unfinished := _night_without_record(league):
            raise UnfinishedNightError(unfinished.name)
        venue.check(league.store, seeded_entrants(league, settings), league.folder)
        night = _begin(league, settings, seed, practice)
        index_night(db, night)
        _play_out(league, db, night, venue, on_progress)
    return night


def resume_night(league: League, *, venue: Venue | None = None, on_progress: OnProgress = _ignore) -> Night:
    """Go on from the last finished game, with the night's own settings and bot versions."""
    venue = venue or Venue()
    with _in_charge(league) as db:
        row = db.execute("SELECT id FROM nights WHERE status = ? ORDER BY number", (UNFINISHED,)).fetchone()
        if row is None:
            raise InputError(f"{league.folder} has no unfinished night. `referee night` begins a new one.")
        night = load_and_index(db, league.nights_folder / row["id"])
        venue.check(league.store, night.plan.entrants, league.folder)
        _play_out(league, db, night, venue, on_progress)
    return night


def abandon_night(league: League) -> Night:
    """Close the unfinished night as it stands. It counts for nothing, but its secret is revealed."""
    with _in_charge(league) as db:
        folder = _night_without_record(league)
        if folder is None:
            raise InputError(f"{league.folder} has no unfinished night to abandon.")
        night = load_and_index(db, folder)
        Sitting(league, db, night).settle_interrupted_games()
        close_night(league, night, Status.ABANDONED)
        index_night(db, night)
    return night


def make_ruling(
    league: League,
    ruling: Ruling,
    night: str | None = None,
    *,
    about: Replay | None = None,
    venue: Venue | None = None,
    on_progress: OnProgress = _ignore,
) -> Night:
    """Rule on a finished night, by default the latest, and play any games that the ruling calls for.

    `about` is the replay that the organiser has in hand. It must be the one that stands for its game.
    """
    venue = venue or Venue()
    with _in_charge(league) as db:
        ruled = load_and_index(db, league.night_folder(night))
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
        ruled.take_ruling(ruling)
        if ruled.awaits_record:
            due = {name for series in ruled.scoreboard.open_series() for name in series.bots}
            venue.check(league.store, [bot for bot in ruled.plan.entrants if bot.name in due], league.folder)
        add_ruling(league, ruled)
        index_night(db, ruled)
        if ruled.awaits_record:
            _play_out(league, db, ruled, venue, on_progress)
    return ruled


@contextmanager
def _in_charge(league: League) -> Iterator[sqlite3.Connection]:
    with league.locks.night(), league.database() as db:
        for folder in league.night_folders()[-1:]:
            if (folder / NIGHT_RECORD).exists():
                (folder / PLAN).unlink(missing_ok=True)  # left by a stop just after the record was written
        catch_up(league, db)
        yield db


def _night_without_record(league: League) -> Path | None:
    return next((folder for folder in league.night_folders() if not (folder / NIGHT_RECORD).exists()), None)


def _begin(league: League, settings: Settings, seed: str | None, practice: bool) -> Night:
    """Fix the entrants and the secret at one stroke, and write the plan."""
    with league.locks.entries():
        committed = seed is None and not practice
        if committed:
            secret = league.vault.next_secret()
        else:
            secret = new_secret() if seed is None else secret_from_text(seed)
        number = max((night_number(folder.name) for folder in league.night_folders()), default=0) + 1
        plan = Plan(
            night=f"{number:03}-{date.today().isoformat()}",
            started=now(),
            season=settings.season,
            practice=practice,
            commitment=commitment_to(secret),
            committed=committed,
            entrants=seeded_entrants(league, settings),
            schedule=settings.schedule,
            points=settings.points,
            conditions=settings.conditions,
        )
        league.vault.keep(secret)
        folder = league.nights_folder / plan.night
        sealed = write_record(league, folder / PLAN, plan)
        league.vault.retire(plan.commitment)
    return Night(folder, plan, sealed.seal.key)


def _play_out(
    league: League, db: sqlite3.Connection, night: Night, venue: Venue, on_progress: OnProgress
) -> None:
    resume = "No finished game is lost: go on with `referee night --resume`."
    try:
        sitting = Sitting(league, db, night)
        sitting.settle_interrupted_games()
        sitting.play(venue, on_progress)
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
        is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "is full" in str(error)
        cause = "the disk is full. Free some space" if is_full else error
        raise HostError(f"Night {night.id} has stopped: {cause}. {resume}") from error
