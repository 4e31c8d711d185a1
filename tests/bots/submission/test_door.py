"""The same files get the same verdict, whichever way they come in."""

import itertools
import json
import os
import plistlib
import random
import tracemalloc

import pytest

from referee.bots.submission.layout import lay_out
from referee.league.entrants.upload_report import Purpose
from referee.web.remote.connection import Connection
from referee.web.remote.sending import send_bot
from tests.bots.submission.projects import PLAY, POINTER, notebook, uv_project
from tests.bots.submitting import TINY, Link, file_of, folder_of, refusal, stored_names, zip_of
from tests.classroom.course import bot, zipped
from tests.command import referee, referee_json
from tests.league.staging import make_league
from tests.organiser import invite
from tests.web.serving import served

SCRIPTS = {"shark.py": "import util\n" + bot(), "util.py": ""}
READS_A_BOOK = {"bot.toml": 'run = "bot.py"', "bot.py": "open('book.pdf')\n" + bot(), "book.pdf": "%PDF"}
PACKAGE = {"__init__.py": "", "__main__.py": "from .talk import play\nplay()", "talk.py": PLAY}
NOTEBOOK = notebook("%matplotlib inline\nimport util", PLAY, "play()", author="janedoe")
LOGINS = {".env": "a decoy", ".npmrc": "a decoy", "keys/.ssh/id": "a decoy"}
NUMBERS = itertools.count()
WINDOWS = b"MZ\x90\0"
ADDRESS = "https://code.example/jane/bot.git"
RECEIPT = "receipt-0123456789ab-01234567.json"


def within(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def nested(files, depth):
    return nested({"inner.zip": zipped(files)}, depth - 1) if depth else files


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(make_league(tmp_path_factory.mktemp("door"))) as server:
        yield server


def verdicts(server, tmp_path, files):
    """From each way in: the bot's digest, or the words that refuse it."""
    league = ("--league", make_league(tmp_path / "league").folder)
    archive, folder = zip_of(tmp_path / "sent.zip", files), folder_of(tmp_path / "sent", files)
    download = zip_of(tmp_path / "all.zip", {"doejane_1_2_sent.zip": archive.read_bytes()})
    token = invite(server.league, f"person {next(NUMBERS)}")
    upload = server.upload(token, archive.read_bytes(), filename="sent.zip")

    def result(*words):
        return json.loads(referee(*words, "--no-check", "--json", *league).stdout)

    lines = {
        "submit": result("submit", archive, "--name", "zip")["submissions"][0],
        "submit a folder": result("submit", folder, "--name", "folder")["submissions"][0],
        "import": result("import", download)["people"][0],
    }
    checked = referee("check", archive, "--json", *league)
    played = referee("match", folder, archive, "-n", 2, "--out", tmp_path / "games", *league)
    headers = [json.loads(path.read_text().partition("\n")[0]) for path in tmp_path.glob("games/*/*.jsonl")]
    lines["upload"] = server.verdict(token, upload)
    sent = referee("check", folder, "--json", "--to", server.url, "--token", token, cwd=tmp_path)
    return {
        "--to a folder": sent.stdout + sent.stderr if sent.returncode else json.loads(sent.stdout)["digest"],
        **{way: line["problem"] or line["digest"] for way, line in lines.items()},
        "check": checked.stderr if checked.returncode else json.loads(checked.stdout)["digest"],
        "match": played.stderr if played.returncode else headers[0]["bots"][0]["digest"],
    }


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        (nested(within("mine", SCRIPTS | {"report.pdf": "%PDF"}), 1), ["bot.toml", "shark.py", "util.py"]),
        (READS_A_BOOK, ["book.pdf", "bot.py", "bot.toml"]),
        ({"bot.py": SCRIPTS["shark.py"], "util.py": ""} | LOGINS, ["bot.py", "bot.toml", "util.py"]),
        (READS_A_BOOK | LOGINS | {"essay.pdf": "", RECEIPT: ""}, ["book.pdf", "bot.py", "bot.toml"]),
        ({"a.ipynb": notebook(PLAY, "play()")}, ["bot.py"]),
        ({"a.ipynb": NOTEBOOK, "util.py": "", "w.npz": POINTER}, ["bot.py", "bot.toml", "util.py", "w.npz"]),
        (within("mine", PACKAGE), ["bot.toml", *within("bot", PACKAGE)]),
        (within("src/mine", PACKAGE) | {"README": ""}, ["README", "bot.toml", *within("src/mine", PACKAGE)]),
    ],
    ids=["scripts", "book", "two scripts", "extras", "notebook", "notebook and data", "package", "src"],
)
def test_every_way_in_makes_the_same_bot_of_the_same_files(server, tmp_path, files, kept):
    found = verdicts(server, tmp_path, files)
    assert set(found.values()) == {found["upload"]}, found
    assert stored_names(server.league.store.get(found["upload"])) == kept


@pytest.mark.parametrize("kind", ["--no-package", "--package"])
def test_every_way_in_takes_a_project_as_uv_makes_it(server, tmp_path, kind):
    project = uv_project(tmp_path, kind, PLAY)
    files = {str(path.relative_to(tmp_path)): path.read_bytes() for path in project.rglob("*.*")}
    assert set(verdicts(server, tmp_path, files).values()) == {referee_json("check", project)["digest"]}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"a.py": bot(), "b.py": bot()},
            'which of "a.py" and "b.py" is the bot. Call that one bot.py, or add',
        ),
        ({"a.ipynb": notebook("1", language="R")}, "not Python"),
        ({"bot.toml": 'run = "./bot"', "bot": POINTER}, "is a Git LFS pointer"),
        ({"bot.wasm": POINTER}, "is a Git LFS pointer"),
        ({"link.txt": ADDRESS}, "download the repository as a zip"),
        (
            {"bot.exe": WINDOWS, "a.dll": WINDOWS},
            "Hand in the source or the project, which the league builds",
        ),
    ],
)
def test_every_way_in_refuses_the_same_files_in_the_same_words(server, tmp_path, files, cause):
    found = verdicts(server, tmp_path, files)
    assert all(cause in " ".join(said.split()) for said in found.values()), found


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        *(({name: POINTER}, "LFS pointer") for name in ("bot.py", "bot.jar", "bot.zip", "bot.ipynb", "bot")),
        ({"bot": POINTER, "README.md": ""}, '"bot" is a Git LFS pointer'),
        ({"bot.py": POINTER, "util.py": ""}, '"bot.py" is a Git LFS pointer'),
        ({"bot.toml": 'run = "java -cp b.jar Bot"', "b.jar": POINTER}, '"b.jar" is a Git LFS pointer'),
        ({"bot.toml": 'run = "a.ipynb"', "a.ipynb": NOTEBOOK}, "a notebook, which needs no bot.toml"),
        ({"repo.txt": "git@code.example:jane/bot.git\r\n".encode("utf-16")}, "only an address"),
        ({"bot.url": f"[InternetShortcut]\r\nURL={ADDRESS}", "notes": "hi"}, "only an address"),
        ({"bot.webloc": plistlib.dumps({"URL": ADDRESS}, fmt=plistlib.FMT_BINARY)}, "only an address"),
        ({"bot.lua": "x", "README.md": f"See {ADDRESS}"}, "It has no program"),
        ({"bot.exe": WINDOWS}, "built for Windows"),
        ({"bot.exe": WINDOWS, "_internal/a.dll": WINDOWS, "_internal/a.py": ""}, "built for Windows"),
    ],
)
def test_what_only_stands_in_for_a_bot_is_named(store, tmp_path, files, cause):
    folder = folder_of(tmp_path / "sent", files)
    for sent in (
        folder,
        zip_of(tmp_path / "sent.zip", files),
        *(folder.iterdir() if len(files) == 1 else ()),
    ):
        assert cause in refusal(store, sent)


def test_a_data_file_that_is_a_pointer_is_noted(store, tmp_path):
    (note,) = store.add(folder_of(tmp_path / "mine", TINY | {"data/w.npz": POINTER})).mended
    assert note.startswith('"data/w.npz" is a Git LFS pointer')


@pytest.mark.parametrize(
    "files",
    [
        PACKAGE,
        within("mine", PACKAGE | {"talk.py": f"import mine\n{PLAY}"}),
        within("mine", PACKAGE) | {"setup.py": "", "tests/test_it.py": PLAY, "docs/conf.py": ""},
        within("mine", {"bot.py": "from mine.talk import play\nplay()", "talk.py": PLAY}) | {"README": ""},
        within("mine/mine", {"talk.py": PLAY}) | {"mine/main.py": "from mine.talk import play\nplay()"},
        within("src", {"main.py": "from talk import play\nplay()", "talk.py": PLAY}) | {"pyproject.toml": ""},
    ],
)
def test_python_files_play_however_they_are_laid_out(tmp_path, files):
    folder = folder_of(tmp_path / "sent", files)
    folder = folder / "mine" if os.listdir(folder) == ["mine"] else folder
    packed = referee_json("check", zip_of(tmp_path / "sent.zip", files), cwd=tmp_path)
    assert referee_json("check", ".", cwd=folder)["digest"] == packed["digest"]


@pytest.mark.parametrize(
    ("code", "kept"),
    [("open('.env')", [".env", "link"]), ("import dotenv", [".env", "link"]), ("os.env, f().env", [])],
)
def test_a_dot_file_of_logins_is_kept_only_if_the_code_names_it(store, tmp_path, code, kept):
    stored = store.add(folder_of(tmp_path / "mine", TINY | LOGINS | {"bot.py": code, "link": Link(".env")}))
    assert stored_names(stored) == sorted([*TINY, *kept])


def test_an_empty_folder_changes_nothing_since_a_zip_may_lose_it(store, tmp_path):
    folder = folder_of(tmp_path / "mine", {"shark.py": bot()})
    (folder / "logs").mkdir()
    assert store.add(folder).digest == store.add(folder / "shark.py").digest


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        ({"shark.py": bot(), "report.pdf": "%PDF", "env/pyvenv.cfg": "", RECEIPT: "{}"}, ["bot.py"]),
        ({"shark.py": bot("see report.pdf"), "report.pdf": "%PDF"}, ["bot.py"]),
        ({"a.py": bot().encode("utf-16"), "b.py": "x = 1"}, ["a.py", "b.py", "bot.toml"]),
        (nested(TINY, 2), ["bot.py", "bot.toml"]),
        ({"README": "", "mine.zip": zipped(TINY)}, ["bot.py", "bot.toml"]),
        ({"shark.py": bot(), "data.zip": zipped(TINY)}, ["bot.toml", "data.zip", "shark.py"]),
        ({"pack.sh": "zip -r mine", **within("mine", TINY)}, ["bot.py", "bot.toml"]),
        ({"shark.py": bot(), **within("old", TINY)}, ["bot.toml", "old/bot.py", "old/bot.toml", "shark.py"]),
        (
            {"test_it.py": bot(), "main.py": "import referee.sdk", **within("mine", TINY)},
            ["bot.py", "bot.toml"],
        ),
        ({"shark.py": "# see 'report.pdf'\n" + bot(), "report.pdf": "%PDF"}, ["bot.py"]),
        (within("mine", TINY | {"pyvenv.cfg": ""}), ["bot.py", "bot.toml", "pyvenv.cfg"]),
        ({"league.toml": "", "private/key": "", **within("mine", TINY)}, ["bot.py", "bot.toml"]),
        (within("a/b/mine", TINY | {"Old.java": ""}), ["Old.java", "bot.py", "bot.toml"]),
    ],
)
def test_the_bot_is_found_among_what_people_put_beside_it(store, tmp_path, files, kept):
    packed = store.add(zip_of(tmp_path / "sent.zip", files))
    assert (stored_names(packed), store.add(folder_of(tmp_path / "sent", files)).digest) == (
        kept,
        packed.digest,
    )


def test_what_was_decided_is_said_and_the_authors_folder_stays_as_it_was(tmp_path):
    folder = folder_of(tmp_path / "mine", SCRIPTS | {"report.pdf": "%PDF"})
    league = make_league(tmp_path / "league").folder
    (line,) = referee_json("submit", folder, "--no-check", "--league", league)["submissions"]
    said = ['"report.pdf" is left out.', 'It has no bot.toml, so it is started by "shark.py".']
    assert (line["name"], line["mended"]) == ("mine", said)
    assert sorted(path.name for path in folder.iterdir()) == ["report.pdf", "shark.py", "util.py"]


def test_no_bot_is_looked_for_among_a_leagues_secrets(store, tmp_path):
    folder = folder_of(tmp_path / "mine", {"private/inbox/bot.py": bot()})
    assert stored_names(store.add(folder)) == ["bot.py"]
    assert "It is a league" in refusal(store, folder_of(folder, {"league.toml": ""}))


@pytest.mark.parametrize("pack", [zip_of, folder_of])
def test_a_java_project_is_built_in_its_own_folder_and_not_in_the_one_around_it(tmp_path, pack):
    sent = pack(tmp_path / "sent", within("mine", {"src/Bot.java": "class Bot {}", "weights.txt": "1"}))
    assert lay_out(sent, tmp_path / "files", tmp_path / "scratch", tmp_path).is_source
    assert sorted(os.listdir(tmp_path / "files")) == ["src", "weights.txt"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_java_file_is_named_after_its_class_whatever_ends_its_lines(tmp_path, ending):
    sent = file_of(tmp_path / "x.java", f"// mine{ending}public class Shark {{}}")
    assert lay_out(sent, tmp_path / "files", tmp_path / "scratch", tmp_path).is_source
    assert os.listdir(tmp_path / "files") == ["Shark.java"]


def test_archives_lie_no_more_than_three_deep(store, tmp_path):
    assert "more than 3 archives" in refusal(store, zip_of(tmp_path / "sent.zip", nested(TINY, 3)))


@pytest.mark.parametrize("target", ["decoy", "decoy/bot.py"])
def test_the_search_follows_no_link(store, tmp_path, target):
    store.add(file_of(tmp_path / "decoy" / "bot.py", bot()).parent)
    folder = folder_of(tmp_path / "mine", {"bot.py": Link(tmp_path / target)})
    assert "It has no program" in refusal(store, folder)


def test_files_beside_the_folder_that_is_taken_are_not_dropped_in_silence(store, tmp_path):
    stored = store.add(zip_of(tmp_path / "sent.zip", {"src/bot.py": bot(), "weights.json": "{}"}))
    assert stored.mended == ('"weights.json" is left out.',)


def test_the_search_holds_the_words_of_one_file_at_a_time(tmp_path):
    def peak(scripts):
        words = "import " + "'".join(f"w{number}" for number in range(20_000))
        files = {f"s{number}.py": words.replace("w", f"w{number}x") for number in range(scripts)}
        folder = folder_of(tmp_path / str(scripts), files | {"bot.py": bot(), "report.pdf": "%PDF"})
        tracemalloc.start()
        try:
            lay_out(folder, tmp_path / f"files-{scripts}", tmp_path / f"scratch-{scripts}", tmp_path)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(12) < 2 * peak(2)


@pytest.mark.parametrize(
    ("name", "script", "is_sent"),
    [
        ("stuff", "serve(app)", False),
        ("Downloads", bot(), False),
        ("stuff", "import talk; talk.play()", True),
    ],
)
def test_a_folder_leaves_the_machine_only_if_it_is_plainly_a_bots(server, tmp_path, name, script, is_sent):
    folder = folder_of(tmp_path / name, {"main.py": script, "taxes.csv": "a decoy"})
    folder_of(folder, {"talk/__init__.py": PLAY})
    token = invite(server.league, f"{name} {is_sent}")
    done = referee("check", folder, "--to", server.url, "--token", token, cwd=tmp_path)
    assert (done.returncode, "nothing is sent" in done.stderr) == ((0, False) if is_sent else (1, True))


def test_logins_beside_a_bot_do_not_leave_the_machine(server, tmp_path):
    folder, token = folder_of(tmp_path / "mine", SCRIPTS | LOGINS), invite(server.league, "careful")
    folder_of(folder, {".env": random.Random(1).randbytes(300_000)})
    connection = Connection(server.url, token)
    sizes, send = [], connection.send
    connection.send = lambda file, purpose: sizes.append(file.stat().st_size) or send(file, purpose)
    send_bot(connection, folder, Purpose.CHECK, print)
    (folder / ".env").rename(folder / "weights")
    send_bot(connection, folder, Purpose.CHECK, print)
    assert [size > 300_000 for size in sizes] == [False, True]


def test_a_home_folder_does_not_leave_the_machine_whatever_it_holds(server, tmp_path):
    home, token = folder_of(tmp_path / "home", READS_A_BOOK), invite(server.league, "in the house")
    words = ("check", home, "--to", server.url, "--token", token)
    done = [referee(*words, cwd=tmp_path, env={"HOME": str(each)}) for each in (home, home / "ann", tmp_path)]
    assert [(each.returncode, "your home folder" in each.stderr) for each in done] == [
        (1, True),
        (1, True),
        (0, False),
    ]


def test_a_script_called_bot_is_preferred_to_an_old_folder_beside_it(store, tmp_path):
    files = {"bot.py": "import lib.talk", "lib/talk.py": bot(), **within("old", TINY)}
    assert "lib/talk.py" in stored_names(store.add(zip_of(tmp_path / "sent.zip", files)))
