"""Leagues with a past, played by real bots."""

import shutil

import pytest

from referee.api import Action, League, Ruling, Venue, make_ruling, play_night, resume_night, submit
from tests.faults.staging import write_unruly_bot
from tests.league.staging import make_league, stop_after
from tests.organiser import rebuild
from tests.web.games import MARKUP

PRINTED = b"for the eyes of its author"
PRINTING_BOT = f"""\
from referee.sdk import serve

def choose(request):
    print({PRINTED.decode()!r}, {MARKUP!r}, flush=True)
    return request.legal_moves[0], {MARKUP!r}

serve(choose)
"""
SLEEPING_BOT = f"""\
import json, sys
print("durak ready", flush=True)
print(json.loads(input())["legal_moves"][0], flush=True)
print({PRINTED.decode()!r}, {MARKUP!r}, file=sys.stderr, flush=True)
sys.stdin.read()
"""
SERIES = "round-robin-1-1"


def printing_bot(folder):
    (folder / "printer.py").write_text(PRINTING_BOT)
    return folder / "printer.py"


def league_with_a_past(folder):
    """A night with forfeits and a ruling, and then an unfinished one whose second game was void."""
    cheat = write_unruly_bot(folder / "cheat", "play-3 play_card_it_lacks", name=MARKUP)
    league, venue = make_league(folder / "league", printing_bot(folder), cheat, points=4), Venue(jobs=1)
    play_night(league, league.settings(["points=1"]), venue=venue)
    make_ruling(league, Ruling(Action.DISQUALIFY, MARKUP, bot=MARKUP))
    with pytest.raises(KeyboardInterrupt):
        play_night(league, venue=venue, on_progress=stop_after(1))
    series = league.night_folder() / SERIES
    (series / "game-2.partial").write_bytes(b"")  # what a power cut leaves
    with pytest.raises(KeyboardInterrupt):
        resume_night(league, venue=venue, on_progress=stop_after(1))
    (series / "game-3.partial").write_text("a game in progress")
    rebuild(league)
    assert (series / "game-2-attempt-2.jsonl").exists()
    return league


def league_with_a_timeout(folder):
    """One night of one game, which the bot called MARKUP loses on time at its second move."""
    (folder / "sleeper.py").write_text(SLEEPING_BOT)
    league = make_league(folder / "league", "greedy", points=1)
    submit(league, folder / "sleeper.py", name=MARKUP, check=False)
    play_night(league, league.settings(["clock.move_time=500ms", "clock.bank=0s"]), venue=Venue(jobs=1))
    return league


def copy_of(league, folder):
    return League(shutil.copytree(league.folder, folder / "league", symlinks=True))
