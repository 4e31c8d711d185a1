"""Checks what the functions of `referee.api` return against attributes.txt."""

import re
import shutil
from collections.abc import Mapping

from referee import api
from tests.league.relay import running_relay
from tests.release.samples import STORED_LEAGUE, TERM

_FIRST_NIGHT = "001-2026-12-25"


def results(folder):
    """Makes each call once, on copies of the stored leagues."""
    return dict(_of_a_class(folder)) | dict(_of_nights(folder))


def _of_a_class(folder):
    league = api.League(shutil.copytree(TERM / "league", folder / "term"))
    (folder / "class.csv").write_text("name,email\nSeventh Student,seventh@school.example\n")
    with (league.folder / "league.toml").open("a") as settings:
        settings.write('[schedule]\ncron = "0 19 * * *"\n')
    yield "next_night", api.next_night(league)
    yield "waiting_uploads", api.waiting_uploads(league)
    yield "list_roster", api.list_roster(league)
    yield "enrol", api.enrol(league, folder / "class.csv")
    yield "import_download", api.import_download(league, TERM / "download.zip", check=False)
    yield "grades", api.grades(league)
    yield "export_sources", api.export_sources(league, folder / "sources")
    yield "find_copies", api.find_copies(league)
    yield "list_disputes", api.list_disputes(league)
    yield "dispute_evidence", api.dispute_evidence(league, 4)
    yield "rerun_dispute", api.rerun_dispute(league, 1)
    yield "rename", api.rename(league, "king", "emperor")
    yield "erase", api.erase(league, "five")
    yield "backup", api.backup(league, folder / "backup")
    yield "restore", api.restore(folder / "backup", folder / "restored")
    yield "retire_secret", api.retire_secret(league, "why")
    next(league.folder.glob("nights/001-*/house-1-1/game-1.jsonl")).unlink()
    yield "record_loss", api.record_loss(league, "why")


def _of_nights(folder):
    league = api.League(shutil.copytree(STORED_LEAGUE, folder / "league"))
    night, forfeit = league.folder / "nights" / _FIRST_NIGHT, "round-robin-1-2/game-1"
    yield "League", league
    yield "League.settings", league.settings()
    yield "list_entries", api.list_entries(league)
    yield "night_table", api.night_table(league, "1")
    yield "season_table", api.season_table(league)
    yield "find_games", api.find_games(league, api.GameFilter())
    yield "read_replay", (replay := api.read_replay(night / f"{forfeit}.jsonl"))
    yield "positions", api.positions(replay)
    yield "analyse", list(api.analyse(night))
    yield "verify", api.verify([night])
    yield "file_dispute", api.file_dispute(league, "crasher", f"{_FIRST_NIGHT}/{forfeit}", 1, "why")
    yield "abandon_night", api.abandon_night(league)
    yield "answer_dispute", api.answer_dispute(league, 1, "award", "why")
    ruling = api.Ruling(api.Action("disqualify"), "why", bot="crasher")
    yield "make_ruling", api.make_ruling(league, ruling, "2")
    yield "withdraw", api.withdraw(league, "crasher")
    yield "submit", api.submit(league, "greedy", name="greedy", check=False)
    yield "play_night", api.play_night(league)
    yield "play_match", api.play_match("greedy", "random", games=2, out=folder / "match")
    yield "play_match against", api.play_match("greedy", against=["random"], games=2)
    with running_relay() as relay:
        yield "announce", api.announce(league, league.settings([f"beacon={relay.url}"]))


def missing(results, lines):
    """The promised paths that the results lack. One that only leads through empty lists is lacking too."""
    for line in lines:
        call, paths = line.split(": ")
        yield from (f"{call}: {path}" for path in paths.split() if not _has(results[call], path))


def _has(result, path):
    values = [result]
    for step in re.findall(r"\[\]|\w+", path):
        values = [value for value in values if value is not None]
        if step == "[]":
            values = [item for one in values for item in (one.values() if isinstance(one, Mapping) else one)]
        elif all(hasattr(value, step) for value in values):
            values = [getattr(value, step) for value in values]
        else:
            return False
    return bool(values)
