"""What a program can do with a league, a match or a replay. docs/reference/python.md is the reference.

This module, `referee.durak`, `referee.learn`, and `referee.sdk` with `practice` and `encoding` are public.
The rest is private.
"""

from referee.base.errors import HostError, InputError, RefereeError, RefusalError
from referee.classroom.enrol import enrol, list_roster
from referee.classroom.gradebook import export_marks
from referee.classroom.grades import grades
from referee.classroom.importing import import_download
from referee.classroom.sources import export_sources, find_copies
from referee.league.disputes.answers import answer_dispute, dispute_evidence, rerun_dispute
from referee.league.disputes.cases import file_dispute, list_disputes
from referee.league.entrants.entries import entered_bots, list_entries, withdraw
from referee.league.entrants.submissions import submit
from referee.league.entrants.upload_checks import waiting_uploads
from referee.league.league import League
from referee.league.nights.agenda import next_night
from referee.league.nights.plan import announce
from referee.league.nights.play import abandon_night, make_ruling, play_night, resume_night
from referee.league.results.queries import GameFilter, find_games
from referee.league.results.standings import night_table, season_table
from referee.league.upkeep.backup import backup
from referee.league.upkeep.erase import erase
from referee.league.upkeep.rename import rename
from referee.league.upkeep.repair import record_loss, retire_secret
from referee.league.upkeep.restore import restore
from referee.learn.analysis import analyse
from referee.records.playback import positions
from referee.records.replay import read_replay
from referee.runner.match import play_match, resume_match
from referee.runner.venue import Venue
from referee.sandbox.isolation import Isolation
from referee.scoring.rulings import Action, Ruling
from referee.scoring.statistics import Sprt
from referee.web.feedback import write_feedback
from referee.web.remote.verifying import verify

__all__ = [
    "Action",
    "GameFilter",
    "HostError",
    "InputError",
    "Isolation",
    "League",
    "RefereeError",
    "RefusalError",
    "Ruling",
    "Sprt",
    "Venue",
    "abandon_night",
    "analyse",
    "announce",
    "answer_dispute",
    "backup",
    "dispute_evidence",
    "enrol",
    "entered_bots",
    "erase",
    "export_marks",
    "export_sources",
    "file_dispute",
    "find_copies",
    "find_games",
    "grades",
    "import_download",
    "list_disputes",
    "list_entries",
    "list_roster",
    "make_ruling",
    "next_night",
    "night_table",
    "play_match",
    "play_night",
    "positions",
    "read_replay",
    "record_loss",
    "rename",
    "rerun_dispute",
    "restore",
    "resume_match",
    "resume_night",
    "retire_secret",
    "season_table",
    "submit",
    "verify",
    "waiting_uploads",
    "withdraw",
    "write_feedback",
]
