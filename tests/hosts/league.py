"""A league as an organiser would run it, on a machine that is some thirty times slower."""

import json

SETTINGS = """\
[series]
points = 2
[clock]
move_time = "2min"
start_time = "10min"
"""
# It imports nothing of the referee's, and so starts soon.
SMALL_BOT = """\
import json, sys
print("durak ready", flush=True)
for line in sys.stdin:
    print("thinking", file=sys.stderr)
    print(json.loads(line)["legal_moves"][0], flush=True)
"""


def make_league(guest, samples="", settings=SETTINGS, folder="league"):
    """With the small bots `ann` and `bob`, and any samples."""
    guest.write("ann.py", SMALL_BOT)
    guest.write("bob.py", SMALL_BOT.replace("[0]", "[-1]"))
    guest.run(f"referee init --league {folder}")
    guest.write(f"{folder}/league.toml", settings)
    guest.run(f"referee submit ann.py bob.py {samples} --no-check --league {folder}")


def json_of(guest, command):
    return json.loads(guest.run(f"referee {command} --json").splitlines()[-1])


def games_in(replays):
    """The header of each, with its result."""
    lines = list(map(json.loads, replays.splitlines()))
    headers, results = ([line for line in lines if line["type"] == kind] for kind in ("game", "result"))
    return [header | result for header, result in zip(headers, results, strict=True)]


def verified_games(guest, nights=1, folder="league"):
    """Every attempt, once the nights are seen to be whole and no bot blamed."""
    report = json_of(guest, f"verify {folder}")
    assert (report["ok"], report["unfinished"], report["notices"]) == (True, 0, [])
    assert [night["whole"] for night in report["nights"]] == [True] * nights
    listing = guest.run(f"""grep -hE '^."type":"(game|result)"' {folder}/nights/*/*/*.jsonl""")
    games = games_in(listing)
    assert len(games) == report["replays"]
    assert [game["faults"] for game in games if any(game["faults"])] == []
    return games
