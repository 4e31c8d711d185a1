"""Plays the tries that wait, one at a time, while nothing else needs the machine.

They are played in a process of their own, so that one can give way at any moment, even in a build.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from referee.base.errors import HostError, RefereeError, RefusalError
from referee.base.files import write_atomically
from referee.base.limits import KIB
from referee.base.text import quoted
from referee.bots.diagnosis import without_host_paths
from referee.bots.names import name_key
from referee.bots.starters import sample_path
from referee.league.entrants.submissions import UPLOAD, Outcome, Sender
from referee.league.entrants.upload_checks import is_wanted, public_cause
from referee.league.entrants.upload_report import TriedGame, Upload
from referee.league.entrants.uploads import MOST_CRASHES, StoredUpload, Tries, delayed, new_id
from referee.league.league import League
from referee.league.settings import Settings
from referee.records.formats import encode_line
from referee.records.lines import Entrant
from referee.records.replay import save_game
from referee.records.transcript import offence, summary
from referee.runner.tables import TableProcess, TableSetup
from referee.runner.trying import Watched, watched_games
from referee.runner.venue import Venue, require_meterable
from referee.scoring.series import Reason

MOST_SECONDS, MOST_SECONDS_WHILE_OTHERS_WAIT = 600, 60
QUICK_SAMPLES = ("random", "greedy", "counter")

_SECONDS_BETWEEN_LOOKS = 0.05
_LOOKS_TO_GIVE_WAY = 3  # the server also takes the machine for a glance at its queue
_SECONDS_OF_REST = 0.5
_SECONDS_BETWEEN_SWEEPS = 60
_SECONDS_TO_LOSE_ITS_PLACE = 10  # or a long build that gives way again and again would hold up all the rest
_OUTPUT_SHOWN = 4 * KIB

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


class Opponent(NamedTuple):
    name: str
    house: bool
    entry: Entrant | None = None  # a sample has none


def opponents_of(league: League, name: str, settings: Settings) -> list[Opponent]:
    """The house bots or else samples, this entrant's own entry, and the entries of those who allow it."""
    with league.entrants.reading() as registry:
        entries = [entry for entry in registry.entries() if not entry.withdrawn]
        willing, own = registry.takers_of_tries(), registry.find(name)
    entries.sort(key=lambda entry: (not entry.current.house, not own or entry.id != own.id))
    found = [
        Opponent(entry.name, entry.current.house, entry.entrant)
        for entry in entries
        if entry.current.house or entry.id in willing or (own and entry.id == own.id)
    ]
    if settings.conditions.clock.is_fuel or any(each.house for each in found):
        return found
    taken = {name_key(each.name) for each in found}
    return [Opponent(sample, True) for sample in QUICK_SAMPLES if sample not in taken] + found


def find_opponent(league: League, name: str, settings: Settings, wanted: str | None) -> Opponent:
    """Raises RefusalError. The default is the first house bot."""
    offered = opponents_of(league, name, settings)
    if not offered:
        raise RefusalError("There is no bot to try yours against yet. Ask the organiser for a house bot.")
    for spelling in (wanted, league.entrants.names().current(wanted)) if wanted else (offered[0].name,):
        if found := next((each for each in offered if name_key(each.name) == name_key(spelling)), None):
            return found
    raise RefusalError(
        f"You cannot try a bot against {quoted(wanted or '')}. "
        "Choose a house bot, your own entry, or that of someone who allows tries."
    )


class _GivesWayError(Exception):
    pass


class TryService:
    def __init__(self, league: League, venue: Venue, stopping: threading.Event) -> None:
        self.tries, self.has_news = Tries(league), threading.Event()
        self._league, self._venue, self._stopping = league, venue, stopping
        self._table = TableProcess(TableSetup("the tries' table", league.store, venue.isolation, None, None))
        self._is_expected = self._is_ready = False

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.tries.opened():
            (thread := threading.Thread(target=self._run, name="tries", daemon=True)).start()
            try:
                yield
            finally:
                self._stopping.set()
                self.has_news.set()
                thread.join(1)

    def expect(self) -> None:
        """Somebody may soon press Try, and should not have to wait for the trial of the sandbox."""
        if not self._is_ready:
            self._is_expected = True
            self.has_news.set()

    def _run(self) -> None:
        trouble = ""
        while not self._stopping.is_set():
            self.has_news.clear()
            try:
                self.tries.drop_expired()
                if not (self.tries.queue() or self._is_expected):
                    self.has_news.wait(_SECONDS_BETWEEN_SWEEPS)
                elif not self._take_turn():
                    self._stopping.wait(_SECONDS_OF_REST)
            except Exception as error:
                if trouble != (trouble := str(error)):
                    is_bug = not isinstance(error, RefereeError | OSError)
                    _log.error("Cannot play tries for now: %s", error, exc_info=is_bug)
                self._stopping.wait(_SECONDS_OF_REST)

    def _take_turn(self) -> bool:
        """False if the machine is needed for something else."""
        with self._league.locks.spare_time() as is_spare, suppress(_GivesWayError):
            if is_spare:
                self._is_expected = False
                if waiting := self.tries.queue():
                    self._play(waiting[0])
                else:
                    self._get_ready()
                return True
        return False

    def _get_ready(self) -> None:
        if not self._is_ready:
            self._run_aside(partial(_get_ready, self._league.folder, self._venue))
            self._is_ready = True

    def _play(self, stored: StoredUpload) -> None:
        tries, upload, began = self.tries, stored.upload, time.monotonic()
        with tries.checking(stored):
            try:
                if stored.crashes >= MOST_CRASHES:
                    raise HostError(f"The server died in {stored.crashes} runs of it.")
                self._get_ready()
                ending = self._run_aside(partial(_play, self._league.folder, self._venue, upload.id))
            except _GivesWayError:
                if present := tries.find(upload.id):
                    is_slow = time.monotonic() - began > _SECONDS_TO_LOSE_ITS_PLACE
                    kept = replace(
                        present, crashes=stored.crashes, place=new_id() if is_slow else stored.place
                    )
                    tries.put_back(delayed(kept, "It has given way to a night or an entry, and will go on."))
                raise
            except RefereeError as error:
                ending = _ending_for(self._league, error)
            if ending.cause:
                _log.error("A try of %s could not be played. %s", upload.name, ending.cause)
            if present := tries.find(upload.id):
                outcome = Outcome.PLAYED if present.upload.games else ending.outcome
                tries.finish(present, replace(present.upload, outcome=outcome, problem=ending.problem))
        tries.clear_store()

    def _run_aside(self, errand: Callable[[], _T]) -> _T:
        began, looks = time.monotonic(), 0

        def look() -> None:
            nonlocal looks
            looks = looks + 1 if self._league.locks.is_needed() else 0
            if looks >= _LOOKS_TO_GIVE_WAY or self._stopping.is_set():
                raise _GivesWayError
            seconds = time.monotonic() - began
            if seconds > MOST_SECONDS_WHILE_OTHERS_WAIT and (
                seconds > MOST_SECONDS or len(self.tries.queue()) > 1
            ):
                raise RefusalError(
                    f"It was stopped. With its build, a try may take {MOST_SECONDS} s, "
                    f"or {MOST_SECONDS_WHILE_OTHERS_WAIT} s while others wait. An entry has more time."
                )

        return self._table.run(errand, look, _SECONDS_BETWEEN_LOOKS)


class _Ending(NamedTuple):
    outcome: Outcome
    problem: str | None = None
    cause: str | None = None  # for the organiser alone: it may name their files, or quote the opponent


def _ending_for(league: League, error: Exception) -> _Ending:
    if isinstance(error, RefusalError):
        return _Ending(Outcome.REFUSED, str(error))
    cause = str(error) if isinstance(error, RefereeError | OSError) else f"A bug in the referee: {error!r}"
    return _Ending(Outcome.UNCHECKED, f"{public_cause(league, error)} Try again later.", cause)


# What follows runs in the tries' own process.


def _get_ready(folder: Path, venue: Venue) -> None:
    league = League(folder)
    store = Tries(league).store()
    venue.require_ready_here(store, [venue.take_in(store, sample_path("random")).entrant], folder)


def _play(folder: Path, venue: Venue, upload_id: str) -> _Ending:
    league = League(folder)
    tries = Tries(league)
    stored = tries.find(upload_id)
    assert stored
    try:
        if is_wanted(league, tries, stored):
            _play_games(league, tries, stored, venue)
            return _Ending(Outcome.PLAYED)
        return _Ending(
            Outcome.UNCHECKED, tries.why_superseded(stored.upload) or "Its token has been revoked."
        )
    except RefusalError as error:
        words = Sender(UPLOAD, calls=lambda path: path.name).words_for(error, tries.file_of(stored.upload))
        return _Ending(Outcome.REFUSED, _for_sender(words.encode(errors="replace"), league, tries))
    except Exception as error:
        return _ending_for(league, error)


def _play_games(league: League, tries: Tries, stored: StoredUpload, venue: Venue) -> None:
    settings, store, upload = league.settings(), tries.store(), stored.upload
    venue, conditions, name = (
        venue.under(settings),
        settings.conditions,
        league.entrants.names().current(upload.name),
    )
    opponent = find_opponent(league, name, settings, upload.opponent)
    taken = venue.take_in(store, tries.file_of(upload), league.folder, nameless=True)
    upload = replace(upload, digest=taken.digest, mended=taken.mended, reading=taken.reading)
    tries.save(replace(stored, upload=upload))
    bot, its_store = replace(taken.entrant, name=name), league.store if opponent.entry else store
    other = opponent.entry or venue.take_in(store, sample_path(opponent.name)).entrant
    if other.name == name:
        other = replace(other, name=f"{name} ({'entered' if opponent.entry else 'sample'})")
    for home, one in ((store, bot), (its_store, other)):
        require_meterable(home, [one], conditions.clock)
        venue.require_runnable(home, [one], league.folder)
    programs = (
        store.program(bot.digest, conditions.limits, venue.isolation),
        its_store.program(other.digest, conditions.limits, venue.isolation),
    )
    # The id is random, and a bot never learns it. So a try that goes on later has the same deals.
    for game in watched_games(
        (bot, other), programs, conditions, venue, upload.id.encode(), len(upload.games) + 1
    ):
        upload = replace(upload, games=(*upload.games, _keep(league, tries, upload, game)))
        tries.save(replace(stored, upload=upload))
        if tries.why_superseded(upload):
            return


def _keep(league: League, tries: Tries, upload: Upload, game: Watched) -> TriedGame:
    """Raises RefusalError if the sender's bot did not start, since there is then no game to watch."""
    replay, result, number = game.replay, game.replay.result, game.replay.header.game
    output = [(text and _for_sender(text, league, tries)) or "" for text in game.output]
    if not upload.games and (fault := result.faults[game.side]) and fault.reason is Reason.NO_START:
        words = f"Your bot did not start: {offence(fault, 1, replay.header.limits)}."
        raise RefusalError(f"{words}\n{output[0][-_OUTPUT_SHOWN:]}".strip())
    path, _ = save_game(replay, (), tries.folder_of(upload), None)
    write_atomically(path.with_suffix(".json"), encode_line(output), durable=False)
    is_first = replay.game_result.places_among(replay.header.rules.sides)[game.side] == 1
    address = f"uploads/{upload.id}/games/{number}"
    return TriedGame(
        number=number,
        winner=None if result.winner is None else replay.header.names[result.winner],
        result="won" if result.winner == game.side else "draw" if is_first else "lost",
        reason=result.reason,
        summary=summary(replay),
        page=f"game.html?try/{upload.id}/{number}",
        replay=f"{address}/replay",
        log=f"{address}/log",
    )


def _for_sender(text: bytes, league: League, tries: Tries) -> str:
    text = without_host_paths(text, tries.store_folder)
    return text.decode(errors="replace").replace(f"{league.folder.resolve()}/", "")
