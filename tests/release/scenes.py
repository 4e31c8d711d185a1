"""What the recorder does, in parts that can be recorded alone."""

import json
import re
import shlex
import zipfile
from functools import partial

from tests.release.samples import HERE, TERM
from tests.release.visiting import serving

_PLAYER = """import json
import sys

print("durak ready", flush=True)
for line in sys.stdin:
    print(json.loads(line)["legal_moves"][{choice}], flush=True)
"""
_FILES = {
    "low.py": _PLAYER.format(choice=0),
    "high.py": _PLAYER.format(choice=-1),
    "again.py": _PLAYER.format(choice="0:][0"),
    "mute.py": "print('no bot')\n",
    "notes.txt": "No bot yet.\n",
    "broken.zip": "PK, and no more",
    "more.csv": 'Student,ID,SIS Login ID,Section,bot\n"Student, First",101,first@school.example,C,\n'
    '"=Student, Seventh",107,seventh@school.example,C,seven\n',
    "taken.csv": "name,email,bot\nEighth Student,eighth@school.example,yardstick\n",
    "twice.csv": "name,email,bot\nA,a@school.example,same\nB,b@school.example,same\n",
    "empty.csv": "",
}


def parts(term=TERM):
    leagues = {
        "league-1": HERE / "league-1",
        "term": term / "league",
        "format-3": HERE / "format-3/league",
    }
    scenes = {"help": _help, "records": _records}
    for name, league in leagues.items():
        scenes[f"read-{name}"] = partial(_read, league)
        scenes[f"site-{name}"] = partial(_site, league)
    return scenes | {
        "read-class": partial(_read, HERE / "format-2/class/league"),  # it has no key, and so no site
        "serve-league-1": _serve_league_1,
        "serve-term": partial(_serve_term, term),
        "change-league-1": _change_league_1,
        "change-term": partial(_change_term, term),
        "match": _match,
        "mistakes": partial(_mistakes, term),
    }


def _run_all(recorder, commands, *forms):
    """Runs each line of `commands` as it stands, and again with each flag in `forms`."""
    for command in filter(None, map(str.strip, commands.splitlines())):
        for form in ("", *forms):
            recorder.run(f"{command} {form}".strip())


def _open(recorder, league):
    recorder.copy(league)
    if league.name == "league-1":
        recorder.copy(HERE / "uploads-1", "league/private")
    if not (league / "league.db").exists():
        _run_all(recorder, "bots\nrebuild")


def _bring_files(recorder):
    for name, text in _FILES.items():
        (recorder.folder / name).write_text(text)


def _replays(recorder):
    return sorted(path.relative_to(recorder.folder) for path in recorder.folder.glob("league/**/*.jsonl"))


def _help(recorder):
    listing = recorder.run("--help").stdout
    _run_all(recorder, "--version\n-h")
    recorder.run("")
    for command in re.findall(r"^  ([a-z][a-z-]+)  +[A-Z]", listing, re.MULTILINE):
        recorder.run(f"{command} --help")


def _records(recorder):
    """The samples that are not whole leagues."""
    for name in ("tables", "notices", "announced", "fuel", "built"):
        recorder.copy(HERE / "format-2" / name, name)
    for name in ("format-2", "league-1"):
        recorder.copy(HERE / name, name)
    table = "tables/nights/001-2026-12-26/swiss-1-1/game-1.jsonl"
    commands = f"""
        verify tables
        verify notices
        verify announced
        verify announced --receipt announced/nights/001-2026-12-26/announcement.json
        verify fuel/timeout.jsonl
        verify built/receipt.json
        replay fuel/timeout.jsonl
        replay {table}
        replay {table} --seat 1 --move 9
        analyse tables
        analyse format-2/term/league/nights/001-2026-12-30 --bot ace
        analyse league-1/nights/001-2026-12-25 --effort 1
    """
    _run_all(recorder, commands, "--json")
    recorder.begin_changes()
    _run_all(recorder, "restore format-2/backup.tar.gz league\nbots --json\nnights")


def _read(league, recorder):
    _open(recorder, league)
    names = [bot["name"] for bot in json.loads(recorder.run("bots --json").stdout)["bots"]]
    nights = sorted(path.name for path in (league / "nights").iterdir())
    bot, replays = names[-1], _replays(recorder)
    tables = f"""
        standings
        standings --season
        standings --season --best-nights 1
        games --limit 100
        games --bot {bot} --night 1
        report {bot}
        grades
        grades --night 1
        roster
    """
    _run_all(recorder, tables, "--json", "--csv")
    longest = max(replays, key=lambda path: (recorder.folder / path).stat().st_size)
    shortest = min(replays, key=lambda path: (recorder.folder / path).stat().st_size)
    receipt = min((league / "receipts").iterdir()).name
    commands = f"""
        bots
        nights
        invite
        disputes
        disputes --all
        games --reason crash --opponent {bot}
        verify league
        verify league/nights/{nights[0]} --receipt league/receipts/{receipt}
        verify league/receipts/{receipt}
        replay {longest}
        replay {longest} --move 5 --seat 0
        replay {shortest}
        record-loss --dry-run
        erase {bot} --dry-run
        export 1 --out night.zip
        export 1 --bot {bot} --out own.zip
        verify night.zip
        dataset league --out games.parquet
    """
    _run_all(recorder, commands, "--json")
    for name in names:
        _run_all(recorder, f"bots {name}\nreport {name}", "--json")
    for number in range(1, len(nights) + 1):
        _run_all(recorder, f"standings --night {number}", "--json")
    for number in range(1, len(list(league.glob("private/disputes/*.json"))) + 1):
        _run_all(recorder, f"disputes {number}", "--json")
    commands = f"""
        replay {longest} --move 5 --request
        replay {longest} --move 5 --request --protocol lines
        replay {longest} --html game.html
        replay {longest} --html seat.html --seat 0
        sources sources
        sources more-sources --json
    """
    _run_all(recorder, commands)
    for name in ("night.zip", "own.zip", "games.parquet", "game.html", "seat.html"):
        recorder.keep_file(name)
    recorder.keep_folder("sources")


def _site(league, recorder):
    _open(recorder, league)
    _run_all(recorder, "site site", "--json")
    recorder.keep_folder("site")
    recorder.run("verify site")


def _visit_pages(recorder, server):
    """Every address that the static site has, and those that only a server has."""
    site = recorder.folder / "site"
    addresses = sorted(str(path.relative_to(site)) for path in site.rglob("*") if path.is_file())
    for address in (*addresses, "", "enter.html", "organiser.html", "nothing.html", "api/v1/standings"):
        recorder.ask(server, f"GET /{address}")
    night = min(path.name for path in (recorder.folder / "league/nights").iterdir())
    for request in (f"GET /nights/{night}", "HEAD /", "POST /", "GET /private/next.secret", "GET /api/v1/x"):
        recorder.ask(server, request)
    _run_all(recorder, f"verify {server.url}", "--json")


def _serve_league_1(recorder):
    recorder.copy(HERE / "league-1")
    recorder.run("site site")
    with serving(recorder.folder) as server:
        _visit_pages(recorder, server)


def _serve_term(term, recorder):
    _open(recorder, term / "league")
    _bring_files(recorder)
    recorder.copy(term, "stored")
    tokens = json.loads((term / "tokens.json").read_text()) | {"nobody": None, "a stranger": "durak_0"}
    recorder.begin_changes()
    with serving(recorder.folder, "--max-upload", "64KiB") as server:

        def ask(who, request, body=None):
            method, path = request.split(" ", 1)
            body = json.dumps(body).encode() if isinstance(body, dict) else body
            return recorder.ask(server, f"{method} /api/v1{path}", who, tokens[who], body)

        _look_around(server, tokens, ask)
        _upload(recorder, server, tokens, ask)
        _dispute(max(path.name for path in (term / "league/nights").iterdir()), ask)
    _run_all(recorder, "bots\ngrades --csv\nverify league")


def _look_around(server, tokens, ask):
    for who in ("guest", "Двойка"):
        server.wait_for_uploads(tokens[who])
    for who in tokens:
        for path in ("/me", "/logs", "/disputes", "/organiser/disputes"):
            ask(who, f"GET {path}")
    own, logs = (server.ask(f"GET /api/v1/{path}", tokens["king"]).json() for path in ("me", "logs"))
    for who in ("king", "guest", "nobody"):
        ask(who, f"GET /uploads/{own['uploads'][0]['id']}")
        for log in logs["logs"]:
            ask(who, f"GET /logs/{log['path']}")
    for number in (1, 2, 3, 4, 9):
        ask("organiser", f"GET /organiser/disputes/{number}")


def _upload(recorder, server, tokens, ask):
    for purpose, name in (("submit", "low.py"), ("check", "mute.py")):
        address = f"/api/v1/uploads?purpose={purpose}&filename={name}"
        sent = server.ask(f"POST {address}", tokens["five"], _FILES[name].encode())
        # How far it has got by the time of this answer is a matter of chance.
        recorder.keep(f"upload of {name} as five", f"{sent.status}\n{list(sent.json())}\n")
        server.wait_for_uploads(tokens["five"])
        ask("five", f"GET /uploads/{sent.json().get('id')}")
    ask("five", "POST /uploads?purpose=win&filename=low.py", b"x")
    ask("five", "POST /uploads?purpose=check&filename=low.py", b"x" * 70_000)
    ask("gone, revoked", "POST /uploads?purpose=check&filename=low.py", b"x")
    for command in ("check high.py", "submit high.py --json", "submit mute.py"):
        recorder.run(f"{command} --to {server.url} --token {tokens['four']}")
    recorder.run(f"submit high.py --to {server.url} --token {tokens['guest, replaced']}")


def _dispute(night, ask):
    dispute = {"game": f"{night}/round-robin-1-1/game-1", "move": 3, "text": "<b>Too slow</b>"}
    for who in ("king", "king", "five", "nobody"):
        ask(who, "POST /disputes", dispute)
    for wrong in ({"move": 999}, {"game": "none"}, {"text": ""}, {"text": "Again"}, {"move": "x"}):
        ask("king", "POST /disputes", dispute | wrong)
    ask("king", "POST /disputes", b"{")
    ask("organiser", "POST /organiser/disputes/5/rerun")
    for number, action in ((5, "shrug"), (5, "refuse"), (1, "award"), (4, "void"), (3, "refuse")):
        ask("organiser", f"POST /organiser/disputes/{number}/answer", {"action": action, "reason": "Why"})
    ask("king", "GET /disputes")


def _change_league_1(recorder):
    _open(recorder, HERE / "league-1")
    _bring_files(recorder)
    recorder.begin_changes()
    first, second = "league/nights/001-2026-12-25", "league/nights/002-2026-12-25"
    commands = f"""
        night
        night --resume --jobs 1
        standings --night 3 --csv
        rerun {first}/round-robin-1-1/game-1.jsonl --seat bare --json
        ruling void {first}/round-robin-1-1/game-1.jsonl --reason Swapping
        ruling award {second}/round-robin-2-1/game-1.jsonl --winner crasher --reason Agreed --json
        ruling disqualify crasher --night 1 --reason Copied
        withdraw crasher --json
        rename Случай chance --json
        submit low.py --json
        submit low.py --no-check
        submit high.py --name low --no-check
        submit high.py --no-check --house
        bots low
        night --seed fixed --jobs 1 --set format=knockout --json
        bots
        standings --season --json
        retire-secret --reason Leaked
        verify league
        rebuild
        bots --json
        standings --season --csv
    """
    _run_all(recorder, commands)
    (recorder.folder / first / "round-robin-2-1/game-1.jsonl").unlink()
    _run_all(recorder, "verify league\nrecord-loss --dry-run", "--json")
    _run_all(recorder, "record-loss --reason Deleted\nverify league\nnights")


def _change_term(term, recorder):
    _open(recorder, term / "league")
    _bring_files(recorder)
    recorder.copy(term, "stored")
    with zipfile.ZipFile(recorder.folder / "second.zip", "w") as download:
        download.writestr("studentfifth_105_21_bot.py", _FILES["low.py"])
        download.writestr("studentseventh_LATE_107_22_bot.py", _FILES["low.py"])
        download.writestr("studentsixth_106_23_notes.txt", _FILES["notes.txt"])
        download.writestr("stranger_999_24_bot.py", _FILES["high.py"])
    recorder.begin_changes()
    commands = """
        roster more.csv
        roster more.csv --json
        roster --csv
        import stored/download.zip --no-check
        import second.zip --no-check --jobs 1
        import second.zip --no-check --json
        sources sources
        invite newcomer
        invite newcomer --json
        invite newcomer --revoke
        invite gone
        invite gone --revoke --json
        invite --organiser
        invite --organiser --revoke
        invite
        check high.py
        check mute.py --json
        submit high.py --name four --no-check --json
        submit again.py --no-check
        withdraw again
        withdraw again
        rename king emperor
        report ace
        bots emperor
        disputes 1 --rerun
        disputes 1 refuse --reason Fair
        disputes 1 void --reason Swapping --json
        disputes 2 award --reason Agreed
        disputes --all
        night --seed fixed --jobs 1 --set format=swiss --set rounds=1 --set counts=true
        games --night 3 --csv
        grades
        grades --json
        erase second@school.example --dry-run
        erase second@school.example --yes --json
        erase seven --yes
        backup copy.tar.gz
        backup copy.tar.gz --json
        restore copy.tar.gz restored --json
    """
    _run_all(recorder, commands)
    state = """
        bots --json
        roster --json
        invite --json
        disputes --all --json
        grades --csv
        standings --season
    """
    _run_all(recorder, state, "--league restored")
    (recorder.folder / "league/league.db").unlink()
    _run_all(recorder, f"rebuild --json\n{state}\nverify league")


def _match(recorder):
    """What needs no stored league."""
    _bring_files(recorder)
    recorder.begin_changes()
    calm = "--jobs 1 --set move_time=30s --set start_time=60s --seed fixed"
    commands = f"""
        match low.py high.py --games 4 {calm} --out two
        match low.py high.py --games 4 {calm} --sprt --json
        match low.py high.py again.py --games 3 {calm} --set preset=perevodnoy
        verify two
        report low --league two
        games --league two --csv
        site site --league two
        new-bot first
        new-bot second --protocol lines --json
        init
        init --json
    """
    _run_all(recorder, commands)
    recorder.run("play low.py --seed fixed", input="1\nnonsense\n1\n1\n")
    recorder.keep_file("league/league.toml")
    for name in ("first", "second"):
        recorder.keep_folder(name)
    _run_all(recorder, "bots\nnights\nstandings\ngames\ngrades\nroster\nnight\nsite empty\nverify league")


def _mistakes(term, recorder):
    _open(recorder, term / "league")
    _bring_files(recorder)
    recorder.begin_changes()
    replay = _replays(recorder)[0]
    text = (recorder.folder / replay).read_text()
    (recorder.folder / "edited.jsonl").write_text(text.replace('"points":1', '"points":2'))
    (recorder.folder / "cut.jsonl").write_text(text[:-200])
    commands = f"""
        standing
        standings --nigth 1
        standings --night 9
        standings --night 9 --json
        standings --json --csv
        standings --season none
        bots --league nowhere
        bots kign
        report trey
        games --reason luck
        games --since soon
        withdraw nobody
        withdraw ace
        rename nobody somebody
        rename four ace
        rename four king
        rename four guest
        rename four {shlex.quote("a/b")}
        erase nobody --yes
        invite ace
        invite yardstick
        invite nobody --revoke
        submit
        submit missing.py
        submit notes.txt
        submit broken.zip
        submit mute.py
        submit low.py --name ace --no-check
        submit low.py --name five --house --no-check
        submit low.py high.py --name both
        submit low.py --to ftp://127.0.0.1/ --token x
        check missing.py
        roster missing.csv
        roster empty.csv
        roster taken.csv
        roster twice.csv
        roster low.py
        import broken.zip
        import missing.zip
        sources league
        night --resume
        night --abandon
        night --set points=0
        night --set pionts=1
        night --set move_time=fast
        announce
        match low.py
        match low.py missing.py
        match low.py high.py --games 0
        new-bot league
        new-bot other --language cobol
        replay missing.jsonl
        replay notes.txt
        replay edited.jsonl
        replay {replay} --move 999
        replay {replay} --seat nobody
        verify missing
        verify edited.jsonl
        verify cut.jsonl --json
        verify broken.zip
        verify league --key 0000-0000-0000-0000-0000-0000-0000-0000
        verify league --receipt notes.txt
        export 9
        export 1 --out notes.txt
        export 1 --bot nobody
        dataset league --out notes.txt
        site league
        disputes 9
        disputes 1 refuse
        disputes 1 shrug --reason Why
        ruling void missing.jsonl --reason Why
        ruling award {replay} --reason Why
        ruling disqualify nobody --reason Why
        backup notes.txt
        restore notes.txt elsewhere
        record-loss --reason Why
        serve --max-upload much
    """
    _run_all(recorder, commands)
    for settings in ("[series\n", "[series]\npionts = 1\n", '[series]\npoints = "many"\n'):
        (recorder.folder / "league/league.toml").write_text(settings)
        recorder.run("night")
    (recorder.folder / "league/league.db").write_text("Not a database.")
    recorder.run("bots")
