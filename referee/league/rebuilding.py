"""Makes the database again from the league's files."""

from referee.league import database
from referee.league.entries import restore_entries
from referee.league.folder import League
from referee.league.index import catch_up


def rebuild(league: League) -> None:
    """Index every night afresh. If the database has no entries, they are restored from the receipts."""
    with league.locks.night(), league.locks.entries(), database.connect(league.database_file) as db:
        if not db.execute("SELECT 1 FROM versions").fetchone():
            restore_entries(league, db)
        catch_up(league, db, rebuild=True)
