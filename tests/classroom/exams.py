"""A class that has sat an exam."""

import json

from referee import api
from tests.classroom.course import GRADEBOOK, bot, saved
from tests.command import referee_json
from tests.league.staging import make_league

MARKS = """[exam]
games = 8
[marks]
first = { points = 60, from = 0.1, to = 0.9 }
dice = { points = 40, from = 0.0, to = 0.8 }
"""
BY_SEED = '[int(json.loads(line)["seed"]) % len(json.loads(line)["legal_moves"])]'
HALF_BY_SEED = (
    f'{BY_SEED} if json.loads(line)["move_number"] % 4 == 0 else json.loads(line)["legal_moves"][0]'
)
STRATEGY = bot("copied", HALF_BY_SEED)
CRASHING = bot("crashes", ' and int("<b>oops</b>")')
DOWNLOAD = {
    "doejane_1041_77001_bot.py": STRATEGY,
    "doejane_1042_77002_mine.py": f"{STRATEGY}# my own work\n",
    "oroerick_1043_77003_report.pdf": "%PDF",
    "ivanova_1044_77004_bot.py": CRASHING,
}
PUBLIC_NAMES = ("ann", "zoe", "rick", "mia", "pat")  # in the order of the class list


def enter(league, name, text, *, house=False):
    path = saved(league.folder.parent, f"{name}.py", text)
    assert api.submit(league, path, name=name, house=house, check=False).problem is None


def with_house(folder, settings=MARKS):
    league = make_league(folder / "league", points=1, settings=settings)
    enter(league, "first", bot("first"), house=True)
    enter(league, "dice", bot("dice", BY_SEED), house=True)
    return league


def examined_class(folder):
    league = with_house(folder)
    people = referee_json("roster", saved(folder, "class.csv", GRADEBOOK), cwd=folder)["people"]
    for person, name in zip(people, PUBLIC_NAMES, strict=True):
        api.rename(league, person["bot"], name)
    referee_json("import", saved(folder, "submissions.zip", DOWNLOAD), "--no-check", cwd=folder, status=1)
    tokens = {name: person["token"] for person, name in zip(people, PUBLIC_NAMES, strict=True)}
    saved(folder, "tokens.json", json.dumps(tokens))
    examine(league, "--seed", "term")
    return league


def examine(league, *flags):
    return referee_json("night", "--set", "format=exam", "--league", league.folder, *flags)


def graded(league, *flags):
    return {row["bot"]: row for row in referee_json("grades", "--league", league.folder, *flags)["people"]}


def tokens_of(league):
    return json.loads((league.folder.parent / "tokens.json").read_text())
