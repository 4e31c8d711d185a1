"""The unit of work: a run of games between two bots. Plain data goes in, and games come out as they end."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from referee.replay.codec import encode_line
from referee.replay.layout import partial_path, replay_name
from referee.replay.lines import Conditions, Entrant, Header, Host
from referee.replay.writing import next_header
from referee.scoring.results import Reason
from referee.scoring.seeds import Seeds
from referee.scoring.series import Run
from referee.table.play import PlayedGame, play_game
from referee.table.player import Player


@dataclass(frozen=True)
class Job:
    run: Run  # as it stands: a job may begin in mid-series
    bots: tuple[Entrant, Entrant]
    conditions: Conditions
    seeds: Mapping[int, Seeds]  # by game number, for every game that the run may come to
    night: str | None = None

    def header(self, run: Run, host: Host) -> Header | None:
        """The first line of the next game of `run`, which is this job's run at some point, if it goes on."""
        game = run.next_game()
        return game and next_header(
            run, self.bots, self.conditions, self.seeds[game.number], self.night, host
        )


def play_job(
    job: Job, players: Sequence[Player], host: Host, folder: Path | None = None
) -> Iterator[PlayedGame]:
    """Play until the run is over or a game is void. In `folder`, games are written move by move."""
    run = job.run
    try:
        while header := job.header(run, host):
            game = _play_on_record(header, players, folder) if folder else play_game(header, players)
            yield game
            if game.replay.result.reason is Reason.VOID:
                return
            run = run.after(game.replay.game_result)
    finally:
        for player in players:
            player.stop()


def _play_on_record(header: Header, players: Sequence[Player], folder: Path) -> PlayedGame:
    path = partial_path(folder / replay_name(header.series, header.game, header.attempt))
    path.parent.mkdir(exist_ok=True)
    with path.open("wb", buffering=0) as file:
        file.write(encode_line(header))
        game = play_game(header, players, lambda line: file.write(encode_line(line)))
        file.write(encode_line(game.replay.result))
    return game
