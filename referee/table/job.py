"""The unit of work: a run of games at one table. Plain data goes in, and games come out as they end."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from referee.base.files import make_folder
from referee.records.formats import encode_line
from referee.records.layout import partial_path, replay_name
from referee.records.lines import (
    Blame,
    Conditions,
    Entrant,
    Header,
    Host,
    Result,
    Void,
    encode_header,
    next_header,
    seated,
)
from referee.scoring.seeds import Seeds
from referee.scoring.series import Reason, Run
from referee.table.game import OnMove, PlayedGame, record_game
from referee.table.player import Player

_TRIES_FOR_A_HOUSE_BOT = 3
_IF_IT_IS_BROKEN = ". If it is broken, only a new exam can use a mended one, after `referee night --abandon`"


@dataclass(frozen=True)
class Job:
    run: Run  # as it stands: a job may begin in mid-series
    bots: tuple[Entrant, ...]  # by side
    conditions: Conditions
    seeds: Mapping[int, Seeds]  # by game number, for every game that the run may come to
    night: str | None = None
    attached: Mapping[str, str] = field(default_factory=dict)  # by name: where an author's own bot listens

    @property
    def seated(self) -> tuple[Entrant, ...]:
        """Each seat gets a player of its own, even where two are one entrant's."""
        return seated(self.bots, self.conditions.rules)

    def header(self, host: Host) -> Header | None:
        """The first line of its next game, if it has one."""
        game = self.run.next_game()
        return game and next_header(
            self.run, self.bots, self.conditions, self.seeds[game.number], self.night, host
        )

    def partial(self, folder: Path) -> Path | None:
        """Where its next game is written move by move."""
        game = self.run.next_game()
        return game and partial_path(folder / replay_name(self.run.id, game.number, game.attempt))

    def after(self, game: PlayedGame) -> "Job":
        return replace(self, run=self.run.after(game.replay.game_result))


def play_job(
    job: Job, players: Sequence[Player], host: Host, folder: Path | None = None
) -> Iterator[PlayedGame]:
    """Play until the run is over or a game is void. In `folder`, games are written move by move."""
    try:
        while header := job.header(host):
            partial = folder and job.partial(folder)
            game = _record_in(partial, header, players) if partial else _record(header, players)
            yield game
            if game.replay.result.reason is Reason.VOID:
                return
            job = job.after(game)
    finally:
        for player in players:
            player.stop()


def _record(header: Header, players: Sequence[Player], on_move: OnMove = lambda line: None) -> PlayedGame:
    """In an exam, a slow or crowded machine must not cost anybody a deal against a house bot."""
    game = record_game(header, players, on_move)
    result, is_exam = game.replay.result, header.night and not header.points
    for bot, fault in zip(header.bots, result.faults, strict=True):
        if is_exam and bot.house and fault and _may_be_the_machine(fault.reason, header):
            advice = _IF_IT_IS_BROKEN if fault.reason is Reason.NO_START else ""
            void = Void(Blame.HOST, f"the house bot {bot.name} failed ({fault.reason}){advice}")
            voided = structs.replace(Result.voided(void, len(players)), usage=result.usage)
            return game._replace(replay=structs.replace(game.replay, result=voided))
    return game


def _may_be_the_machine(reason: Reason, header: Header) -> bool:
    """A fault in play that comes again is the bot's own, and must not keep the exam from ending."""
    is_worth_a_try = header.attempt < _TRIES_FOR_A_HOUSE_BOT and not header.clock.is_fuel
    return reason is Reason.NO_START or (is_worth_a_try and reason in (Reason.TIMEOUT, Reason.MEMORY))


def _record_in(partial: Path, header: Header, players: Sequence[Player]) -> PlayedGame:
    """The file holds the deck of a game in play, so it is its owner's alone."""
    make_folder(partial.parent)
    with open(partial, "wb", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:

        def write(data: bytes) -> None:
            while data:  # a disk that fills takes only a part, and says why at the next write
                data = data[file.write(data) :]

        write(encode_header(header))
        game = _record(header, players, lambda line: write(encode_line(line)))
        with suppress(OSError):  # the game is over, and the caller gets it whole
            write(encode_line(game.replay.result))
    return game
