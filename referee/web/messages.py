"""What the HTTP API takes and sends, as values. docs/reference/server.md is their reference."""

from datetime import datetime

from msgspec import Struct

from referee.league.entrants.upload_report import Upload
from referee.league.nights.next_night import NextNight
from referee.scoring.series import Reason

API = "/api/v1"
FORMAT = 1


class Account(Struct, frozen=True, kw_only=True):
    """What a token's holder has, and may do."""

    format: int = FORMAT
    name: str
    digest: str | None  # of the version that is entered
    withdrawn: bool = False
    entries_close: str | None
    entries_open: bool
    max_upload: int
    uploads: tuple[Upload, ...]  # newest first
    announced: str | None = None  # a night whose entrants are fixed
    refusal: str | None = None  # of the holder's work in the last import
    id: str | None = None  # the holder's, through every rename and token
    entered: str | None = None  # when that version was
    entered_by: str | None = None  # upload, import or organiser
    import_unchecked: bool = False  # the last import met a fault of the host, and nothing is entered since
    extended: bool = False  # `entries_close` is the holder's own
    entries_reopen: datetime | None = None
    next_night: NextNight | None = None
    announced_for: datetime | None = None
    announced_digest: str | None = None  # the holder's version in that night
    night_running: bool = False
    revision: int = 0  # changes with any night's results


class Watchable(Struct, frozen=True):
    words: str
    page: str  # the game in the viewer, from the top of the site
    output: str  # the end of what the holder's bot printed, if it forfeited


class OwnFeedback(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    exam: str | None
    mark: float | None  # these four are None before an exam, and without [marks]
    mark_low: float | None
    mark_high: float | None
    out_of: float | None
    paragraphs: list[str]
    games: list[Watchable]


class Log(Struct, frozen=True):
    """One game in which the holder's bot printed something."""

    path: str  # below /logs/
    opponent: str  # all of them, with commas between
    reason: str
    winner: str | None  # as it was played; None for a draw or a void game
    page: str  # the game in the viewer, from the top of the site
    seat: int  # in teams a bot has two, each with its own log
    opponents: tuple[str, ...]


class OwnGame(Struct, frozen=True, kw_only=True):
    """As it stands after any ruling, and from the holder's side."""

    series: str
    number: int
    opponents: tuple[str, ...]
    result: str  # won, lost, draw or void; or placed, which is neither first nor last
    place: int | None
    fault: str | None  # why the holder's bot forfeited, if it did
    reason: Reason  # the game's
    ruled: bool
    disqualified: tuple[str, ...]  # of its bots
    page: str
    logs: list[str]  # below /logs/, one for each seat with output


class NewDispute(Struct, frozen=True):
    game: str  # NIGHT/SERIES/game-1, as in the address of its page
    move: int
    text: str


class Answer(Struct, frozen=True, forbid_unknown_fields=True):
    """The organiser's, to a dispute. A misspelt `bot` must not award the game to another."""

    action: str
    reason: str
    bot: str | None = None
