"""What programs read from the stored leagues: JSON, CSV, the server's answers and the site's data.

values/ holds what was promised. A later release may add fields and columns, and may reword any sentence.
"""

import csv
import io
import json
import math
import shutil
from collections.abc import Mapping

from tests.command import referee, referee_json
from tests.release.samples import HERE, STORED_LEAGUE, TERM
from tests.release.visiting import serving

ANY_WORDS = "…"
_SENTENCES = {
    "summary",
    "verdict",
    "notes",
    "sentence",
    "detail",
    "error",
    "problem",
    "cause",
    "findings",
    "refusal",
    "warnings",
}
_NOT_FIXED = {"revision", "check"}  # a counter of the index, and a report that is mostly sentences
_NIGHT = "league/nights/001-2026-12-25"


def of_league_1(folder):
    shutil.copytree(STORED_LEAGUE, folder / "league")
    commands = (
        "bots --json",
        "nights --json",
        "standings --night 2 --json",
        "standings --night 2 --csv",
        "standings --season --json",
        "standings --season --csv",
        "games --night 2 --json",
        "games --night 2 --csv",
        "report crasher --json",
        "report crasher --night 2 --csv",
        f"verify {_NIGHT} --receipt league/receipts/0001-1965911e.json --json",
        f"replay {_NIGHT}/round-robin-1-2/game-1.jsonl --json",
        f"analyse {_NIGHT} --json",
        "dataset league --out games.parquet --json",
    )
    yield from _printed(folder, commands)
    yield from _published(folder)


def of_format_3(folder):
    shutil.copytree(HERE / "format-3/league", folder / "league")
    commands = ("rebuild --json", "standings --json", "standings --season --csv", "games --json")
    yield from _printed(folder, commands)


def of_term(folder, sample=TERM):
    shutil.copytree(sample / "league", folder / "league")
    commands = (
        "bots --json",
        "roster --json",
        "roster --csv",
        "invite --json",
        "grades --json",
        "grades --csv",
        "standings --season --json",
        "report ace --json",
        "disputes --all --json",
        "erase king --dry-run --json",
    )
    yield from _printed(folder, commands)
    yield from _served(folder, sample)


def of_format_4(folder):
    yield from of_term(folder, HERE / "format-4/term")
    yield from _printed(folder, ["verify league --json"])


def of_format_5(folder):
    shutil.copytree(HERE / "format-5/league", folder / "league")
    commands = (
        "grades --json",
        "grades --csv",
        "grades --night 1 --json",
        "nights --json",
        "verify league --json",
    )
    yield from _printed(folder, commands)


LEAGUES = {
    "league-1": of_league_1,
    "format-3": of_format_3,
    "term": of_term,
    "format-4": of_format_4,
    "format-5": of_format_5,
}


def _printed(folder, commands):
    for command in commands:
        done = referee(*command.split(), cwd=folder)
        assert done.returncode == 0, done.stdout + done.stderr
        text = done.stdout.replace(f"{folder}/", "")
        yield command, list(csv.DictReader(io.StringIO(text))) if "--csv" in command else json.loads(text)


def _published(folder):
    referee_json("site", "site", cwd=folder)
    site = folder / "site"
    yield "site: nights/index.json", json.loads((site / "nights/index.json").read_text())
    pages = ("*.html", "seasons/*.html", "bots/*.html", "nights/*/*.zip", "nights/002-*/**/index.html")
    found = [path for pattern in pages for path in site.glob(pattern)]
    yield "site: addresses", {str(path.relative_to(site)): True for path in found}
    records = [path.relative_to(STORED_LEAGUE) for path in STORED_LEAGUE.glob("nights/00[12]-*/**/*.json*")]
    changed = [str(one) for one in records if (site / one).read_bytes() != (STORED_LEAGUE / one).read_bytes()]
    yield "site: records and replays that are not the league's own", changed


def _served(folder, sample):
    tokens = json.loads((sample / "tokens.json").read_text())
    game = "001-2026-12-30/round-robin-1-1/game-1"
    requests = {
        "nobody": ("/standings", "/me"),
        "king": ("/me", "/logs", f"/logs/{game}", "/disputes", "/organiser/disputes"),
        "four": ("/me", "/disputes", f"/logs/{game}"),
        "five": ("/me",),
        "organiser": ("/organiser/disputes/4", "/me"),
        "guest, replaced": ("/me",),
        "gone, revoked": ("/me",),
        "trey, erased": ("/me",),
    }
    with serving(folder) as server:
        # The uploads that wait in the sample are checked as the server starts.
        for who in ("guest", "Двойка"):
            server.wait_for_uploads(tokens[who])
            uploads = server.ask("GET /api/v1/me", tokens[who]).json()["uploads"]
            outcomes = [[upload["id"], upload["outcome"], upload["digest"]] for upload in uploads]
            yield f"the uploads of {who}", outcomes
        for who, paths in requests.items():
            for path in paths:
                answer = server.ask(f"GET /api/v1{path}", tokens.get(who))
                is_json = answer.headers.get_content_type() == "application/json"
                body = answer.json() if is_json else answer.body.decode()
                yield f"GET {path} as {who}", {"status": answer.status, "body": body}


def promised_values(league):
    path = HERE / f"values/{league}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def record_values(league, folder):
    """Adds the outputs that are new, and leaves those that were promised as they are."""
    values = {label: _without_wording(value) for label, value in LEAGUES[league](folder)}
    lines = (
        json.dumps({label: value}, ensure_ascii=False, separators=(",", ":"))[1:-1]
        for label, value in (values | promised_values(league)).items()
    )
    (HERE / f"values/{league}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _without_wording(value):
    if isinstance(value, list):
        return [_without_wording(item) for item in value]
    if isinstance(value, dict):
        return {
            key: ANY_WORDS if key in _SENTENCES and _is_words(item) else _without_wording(item)
            for key, item in value.items()
            if key not in _NOT_FIXED
        }
    return value


def _is_words(value):
    return isinstance(value, str | list) and bool(value)


def differences(promised, given, path=""):
    """Where `given` departs from `promised`. It may have more fields, and may hold them as attributes."""
    if isinstance(promised, dict):
        for key, value in promised.items():
            try:
                part = given[key] if isinstance(given, Mapping) else getattr(given, key)
            except (KeyError, AttributeError):
                yield f"{path}.{key} is gone"
            else:
                yield from differences(value, part, f"{path}.{key}")
    elif isinstance(promised, list) and isinstance(given, list | tuple) and len(given) == len(promised):
        for index, pair in enumerate(zip(promised, given, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif not _is_same(promised, given):
        yield f"{path} is {given!r}, and not {promised!r}"


def _is_same(promised, given):
    if promised == ANY_WORDS:
        return _is_words(given)
    if isinstance(promised, float) and isinstance(given, float):
        return math.isclose(promised, given, abs_tol=1e-6)  # a rating's last digits depend on the processor
    return promised == given and isinstance(promised, bool) == isinstance(given, bool)
