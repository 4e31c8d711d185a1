"""Games between a person and a bot."""

import itertools
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from referee.bots.dependencies import DependencyPolicy
from referee.replay.lines import Conditions, Entrant
from referee.replay.writing import next_header
from referee.runner.solo import solo_player, temporary_store
from referee.sandbox.isolation import Isolation
from referee.scoring.seeds import match_seeds, secret_from_text
from referee.scoring.series import Batch
from referee.sdk.practice import IN_PROCESS
from referee.table.play import PlayedGame, play_game
from referee.table.player import Player

PERSON_SEAT, BOT_SEAT = 0, 1


class Sparring:
    """Each game begins as a series does, with a cut. None is recorded."""

    def __init__(self, entrant: Entrant, bot: Player, conditions: Conditions, secret: bytes) -> None:
        self.name = entrant.name
        self._entrants = Entrant("person", ""), entrant
        self._bot = bot
        self._conditions = conditions
        self._secret = secret
        self._numbers = itertools.count(1)

    def play(self, person: Player) -> PlayedGame:
        number = next(self._numbers)
        run, seeds = Batch("sparring", range(number, number + 1)), match_seeds(self._secret, number)
        header = next_header(run, self._entrants, self._conditions, seeds, None, IN_PROCESS)
        return play_game(header, (person, self._bot))


@contextmanager
def sparring_with(
    submission: Path,
    conditions: Conditions,
    isolation: Isolation,
    policy: DependencyPolicy | None = None,
    seed: str | None = None,
) -> Iterator[Sparring]:
    secret = secrets.token_bytes() if seed is None else secret_from_text(seed)
    with temporary_store() as store:
        stored = store.add(submission, policy)
        program = store.program(stored.digest, conditions.limits)
        with solo_player(program, conditions.limits, isolation) as (bot, _):
            yield Sparring(Entrant(stored.name, stored.digest), bot, conditions, secret)
