"""Small leagues of real bots."""

from referee.api import League, read_replay, submit
from referee.bots.starters import sample_path
from referee.league.entrants.tokens import find_invite, invite, look_up
from referee.league.entrants.upload_report import Purpose
from referee.league.entrants.uploads import Inbox
from referee.scoring.series import Reason
from referee.verify.paths import verify

# No test here is about the clock, and the machine may be busy.
AMPLE_CLOCK = '[clock]\nmove_time = "30s"\nstart_time = "60s"\n'


def make_league(folder, *bots, points=2, settings=""):
    """Each bot is a path, a sample's name, or `name=sample`."""
    league = League.create(folder)
    (folder / "league.toml").write_text(f"[series]\npoints = {points}\n{AMPLE_CLOCK}{settings}")
    for bot in bots:
        if isinstance(bot, str):
            name, _, sample = bot.partition("=")
            submission = submit(league, sample_path(sample or name), name=name, check=False)
        else:
            submission = submit(league, bot, check=False)
        assert submission.problem is None
    return league


def send(league, name, text, purpose=Purpose.SUBMIT):
    """Put an upload in the queue as the server does. Whoever has no token yet is invited."""
    if not find_invite(league, name):
        invite(league, name)
    inbox = Inbox(league)
    with inbox.receiving(name, purpose, "bot.py") as upload:
        inbox.file_of(upload).write_text(text)
        inbox.accept(upload, find_invite(league, name))
    return upload


def holder_of(league, token):
    """The name that a token works for, if any."""
    found = look_up(league, token)
    return found.invite.name if found and not found.end else None


def replays_in(folder):
    return [read_replay(path) for path in sorted(folder.glob("*/*.jsonl"))]


def games_in(folder):
    """All that repeatable bots must repeat, for each game that counts."""
    return sorted(
        (
            header.series,
            header.game,
            header.names,
            header.deck,
            [line.played for line in moves],
            result.winner,
        )
        for header, moves, result in ((one.header, one.moves, one.result) for one in replays_in(folder))
        if result.reason is not Reason.VOID
    )


def assert_verifies(*paths, **options):
    report = verify(list(paths), **options)
    assert report.ok, report.problems


def stop_after(games):
    """A progress callback that does what Ctrl-C does."""

    def on_progress(progress):
        if progress.games_played >= games:
            raise KeyboardInterrupt

    return on_progress


def index_of(league):
    """The database's rows about results."""
    queries = (
        "SELECT id, status, records, expected_series FROM nights ORDER BY id",
        "SELECT * FROM series ORDER BY night, rowid",
        "SELECT * FROM series_sides",
        "SELECT * FROM games",
        "SELECT * FROM game_sides",
        "SELECT * FROM standings",
    )
    with league.database() as db:
        return [[tuple(row) for row in db.execute(query)] for query in queries]
