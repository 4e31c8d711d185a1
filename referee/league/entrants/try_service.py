"""Plays the tries that wait, one at a time, while nothing else needs the machine.

They are played in a process of their own, so that one can give way at any moment, even in a build.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from referee.base.errors import HostError, RefereeError, RefusalError
from referee.base.files import write_atomically
from referee.base.limits import KIB
from referee.bots.diagnosis import without_host_paths
from referee.bots.names import named_apart
from referee.bots.policy import NoBotError
from referee.bots.starters import sample_path
from referee.bots.store import Store
from referee.league.entrants.submissions import Outcome
from referee.league.entrants.tries import Tries, find_opponent
from referee.league.entrants.upload_checks import SupersededError, public_cause, require_wanted
from referee.league.entrants.upload_report import TriedGame, Upload
from referee.league.entrants.uploads import MOST_CRASHES, StoredUpload, delayed, new_id
from referee.league.league import League
from referee.records.formats import encode_line
from referee.records.lines import Entrant
from referee.records.replay import save_game
from referee.records.transcript import offence, summary
from referee.runner.tables import TableProcess, TableSetup
from referee.runner.trying import Contender, Watched, watched_games
from referee.runner.venue import Venue, require_meterable
from referee.scoring.series import Reason

SECONDS_TO_BEGIN_DEALS = 10
MOST_SECONDS, SECONDS_WHILE_OTHERS_WAIT = 600, 60

_LOOKS_TO_GIVE_WAY = 3  # the server also takes the machine for a glance at its queue
_SECONDS_OF_REST = 0.5
_SECONDS_BETWEEN_SWEEPS = 60
# A slow try loses its place when it gives way. Or one long build, begun again and again, would hold up all.
_SECONDS_OF_A_SLOW_TRY = 5
_OUTPUT_SHOWN = 4 * KIB
_GAVE_WAY = "It had to give way to the league's own work, and will go on."

_log = logging.getLogger(__name__)


class _GivesWayError(Exception):
    pass


class TryService:
    def __init__(self, league: League, venue: Venue, stopping: threading.Event) -> None:
        self.tries, self.has_news = Tries(league), threading.Event()
        self._league, self._venue, self._stopping = league, venue, stopping
        self._table = TableProcess(TableSetup("the tries' table", league.store, venue.isolation, None, None))
        self._is_expected = self._is_ready = False
        self._looks = 0  # in a row, at which the machine was needed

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
                if not ((waiting := self.tries.queue()) or self._is_expected):
                    self.has_news.wait(_SECONDS_BETWEEN_SWEEPS)
                    continue
                with self._league.locks.spare_time() as is_spare:
                    if not is_spare:
                        raise _GivesWayError
                    self._is_expected, self._looks = False, 0
                    if waiting:
                        self._take_turn(waiting[0])
                    else:
                        self._get_ready()
            except Exception as error:
                if not isinstance(error, _GivesWayError) and trouble != (trouble := str(error)):
                    _log.error("Cannot play tries for now: %s", error)
                self._stopping.wait(_SECONDS_OF_REST)

    def _take_turn(self, stored: StoredUpload) -> None:
        tries, upload, began = self.tries, stored.upload, time.monotonic()
        with tries.checking(stored):
            try:
                cause = self._play_aside(stored, began)
            except _GivesWayError:
                if present := tries.find(upload.id):
                    is_slow = time.monotonic() - began > _SECONDS_OF_A_SLOW_TRY
                    place = new_id() if is_slow else stored.place
                    tries.put_back(delayed(replace(present, crashes=stored.crashes, place=place), _GAVE_WAY))
                raise
            except RefereeError as error:
                cause = _end(self._league, tries, upload, error)
        tries.clear_store()
        if cause:
            _log.error("A try of %s could not be played. %s", upload.name, cause)

    def _play_aside(self, stored: StoredUpload, began: float) -> str | None:
        def look() -> None:
            self._give_way_if_needed()
            seconds = time.monotonic() - began
            if seconds > _SECONDS_OF_A_SLOW_TRY and (reason := self.tries.why_superseded(stored.upload)):
                raise SupersededError(reason)
            if seconds > SECONDS_WHILE_OTHERS_WAIT and (seconds > MOST_SECONDS or self.tries.queue()[1:]):
                raise RefusalError(
                    f"It was stopped. With its build, a try may take {MOST_SECONDS} s, "
                    f"or {SECONDS_WHILE_OTHERS_WAIT} s while others wait. An entry has more time."
                )

        if stored.crashes >= MOST_CRASHES:
            raise HostError(f"The server died in {stored.crashes} runs of it.")
        self._get_ready()
        play = partial(_play, self._league.folder, self._venue, stored.upload, SECONDS_TO_BEGIN_DEALS)
        return self._table.run(play, look)

    def _get_ready(self) -> None:
        if not self._is_ready:
            self._table.run(partial(_try_sandbox, self._league.folder, self._venue), self._give_way_if_needed)
            self._is_ready = True

    def _give_way_if_needed(self) -> None:
        self._looks = self._looks + 1 if self._league.locks.is_needed() else 0
        if self._looks >= _LOOKS_TO_GIVE_WAY or self._stopping.is_set():
            raise _GivesWayError


def _end(league: League, tries: Tries, upload: Upload, error: Exception | None = None) -> str | None:
    """Returns any cause that is for the organiser alone: it may name their files, or quote the opponent."""
    outcome, problem, cause = Outcome.UNCHECKED, error and str(error), None
    if isinstance(error, RefusalError):
        words = error.about(upload.filename) if isinstance(error, NoBotError) else str(error)
        outcome, problem = Outcome.REFUSED, _for_sender(words.encode(errors="replace"), league, tries)
    elif error and not isinstance(error, SupersededError):
        problem = f"{public_cause(league, error)} Try again later."
        cause = (
            str(error) if isinstance(error, RefereeError | OSError) else f"A bug in the referee: {error!r}"
        )
    if (stored := tries.find(upload.id)) and not stored.upload.outcome:
        outcome = Outcome.PLAYED if stored.upload.games else outcome
        tries.finish(stored, replace(stored.upload, outcome=outcome, problem=problem))
    return cause


# What follows runs in the tries' own process.


def _try_sandbox(folder: Path, venue: Venue) -> None:
    """Taking a sample in also makes the environment that bots in Python share."""
    store = Store(Tries(League(folder)).store_folder)
    venue.require_ready_here(store, [venue.take_in(store, sample_path("random")).entrant], folder)


def _play(folder: Path, venue: Venue, upload: Upload, seconds: float) -> str | None:
    tries = Tries(league := League(folder))
    try:
        if stored := tries.find(upload.id):
            require_wanted(league, tries, stored)
            _play_games(league, tries, stored, venue, seconds)
    except Exception as error:
        return _end(league, tries, upload, error)
    return _end(league, tries, upload)


def _play_games(league: League, tries: Tries, stored: StoredUpload, venue: Venue, seconds: float) -> None:
    settings, upload = league.settings(), stored.upload
    name = league.entrants.names().current(upload.name)
    venue, conditions, store = venue.under(settings), settings.conditions, Store(tries.store_folder)
    opponent = find_opponent(league, name, settings, upload.opponent)
    taken = venue.take_in(store, tries.file_of(upload), league.folder, nameless=True)
    upload = replace(upload, digest=taken.digest, mended=taken.mended, reading=taken.reading)
    tries.save(replace(stored, upload=upload))

    def ready(home: Store, bot: Entrant) -> Contender:
        require_meterable(home, [bot], conditions.clock)
        venue.require_runnable(home, [bot], league.folder)
        return Contender(bot, home.program(bot.digest, conditions.limits, venue.isolation))

    own = ready(store, replace(taken.entrant, name=name))
    try:
        bot = opponent.entry or venue.take_in(store, sample_path(opponent.name)).entrant
        bot = replace(bot, name=named_apart([name, bot.name])[1])
        other = ready(league.store if opponent.entry else store, bot)
    except RefusalError as error:  # its words are not for the sender
        raise HostError(str(error)) from error
    # The id is random, and a bot never learns it. So a try that goes on later has the same deals.
    secret, first = upload.id.encode(), len(upload.games) + 1
    for game in watched_games(own, other, conditions, venue, secret, first, seconds):
        upload = replace(upload, games=(*upload.games, _keep(league, tries, upload, game)))
        tries.save(replace(stored, upload=upload))


def _keep(league: League, tries: Tries, upload: Upload, game: Watched) -> TriedGame:
    """Raises RefusalError if the sender's bot did not start, since there is then no game to watch."""
    replay, result, number = game.replay, game.replay.result, game.replay.header.game
    output = [_for_sender(text, league, tries) if text else "" for text in game.output]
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
