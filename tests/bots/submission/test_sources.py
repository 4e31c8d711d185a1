"""Of scripts, notebooks and source in one folder, what speaks to the referee is the bot."""

import itertools

import pytest

from referee.bots.submission.layout import lay_out
from referee.bots.submission.sources import projects_in
from tests.bots.submission.projects import PLAY, notebook
from tests.bots.submission.test_door import within
from tests.bots.submitting import folder_of, refusal, zip_of

PYTHON = f"{PLAY}if __name__ == '__main__':\n    play()\n"
SDK = "from referee.sdk import serve\nserve(print)\n"
GREETS = 'say("durak ready");'
MAKE = {"Makefile": "all:\n\tcc -o bot *.c\n"}
VIEWER = {"package.json": "{}", "viewer.js": ""}
CMAKE = {"CMakeLists.txt": "", "main.c": GREETS}
NPM = {"package.json": "{}", "index.js": GREETS}
SUBMODULE = {".gitmodules": '[submodule "cards"]\r\n\tpath = cards\r\n\turl = ../cards.git\r\n'}


@pytest.fixture
def read(tmp_path):
    """How it is started or first built, and what is kept. All ways of packing it must agree."""
    numbers = itertools.count()

    def laid_out(sent):
        (home := tmp_path / str(next(numbers))).mkdir()
        layout = lay_out(sent, home / "files", home / "scratch", home)
        kept = {str(one.relative_to(home / "files")): one for one in home.glob("files/**/*") if one.is_file()}
        how = " ".join(layout.command) or layout.recipes[0].usual or "a compiler"
        return how, {name: file.read_bytes() for name, file in kept.items()}

    def read(files):
        how, kept = laid_out(folder_of(tmp_path / "sent", files))
        assert laid_out(zip_of(tmp_path / "sent.zip", within("sent", files))) == (how, kept)
        assert laid_out(zip_of(tmp_path / "to.zip", within("bot", kept))) == (how, kept)  # as --to sends it
        return how, sorted(kept)

    return read


@pytest.mark.parametrize(
    ("files", "how"),
    [
        ({"bot.py": SDK} | VIEWER, "python3 ./bot.py"),
        ({"bot.py": SDK, "fast.c": "", "CMakeLists.txt": ""}, "python3 ./bot.py"),
        ({"bot.py": PYTHON, "fast.c": "", "tests/fake.c": GREETS} | MAKE, "python3 ./bot.py"),
        ({"main.py": "import lib.talk", "lib/talk.py": PYTHON} | VIEWER, "python3 ./main.py"),
        ({"bot.py": PYTHON, "Old.java": GREETS}, "python3 ./bot.py"),
        ({"bot.js": GREETS, "Tool.cs": ""}, "node ./bot.js"),
        ({"a.ipynb": notebook(PYTHON), "fast.c": ""}, "python3 ./bot.py"),
        ({"plots.ipynb": notebook("1"), "mine.c": GREETS}, "a compiler"),
        ({"plots.ipynb": notebook("1"), **within("mine", CMAKE)}, "cmake"),
        ({"plots.py": "print(1)", **within("mine", CMAKE)}, "cmake"),
        ({"plots.py": "print(1)", "src/Bot.java": GREETS}, "javac"),
        ({"main.c": "", "talk.h": GREETS, "arena.py": GREETS} | MAKE, "make"),
        ({"main.c": "", "test_bot.py": GREETS} | MAKE, "make"),
        ({"main.cpp": "", "talk.hxx": GREETS, "arena.py": GREETS} | MAKE, "make"),
        ({"main.c": "", "tools/arena.py": GREETS} | MAKE, "make"),
        ({"Cargo.toml": "", "src/main.rs": "", "old/a.c": GREETS}, "cargo build --release"),
        ({"build.sh": "cmake mine", **within("mine", CMAKE)}, "cmake"),
        ({"bot.js": GREETS, "shark.js": "require('./bot').play()"}, "node ./shark.js"),
        ({"bot.py": f"print()\n{PLAY}", "shark.py": "import bot"}, "python3 ./shark.py"),
        ({"bot.py": PYTHON, "run.py": "import bot"}, "python3 ./run.py"),
        ({"bot.c": GREETS} | VIEWER, "a compiler"),
        ({"bot.py": PYTHON, "train.py": "import bot"}, "python3 ./bot.py"),
        ({"bot.py": PYTHON, "main.py": "import bot"}, "python3 ./main.py"),
        ({"bot.py": PLAY, "run.py": "import bot"}, "python3 ./run.py"),
        ({"talk.py": PLAY, "shark.py": "import talk", "plots.py": ""}, "python3 ./shark.py"),
        ({"bot.py": SDK, "league/league.toml": "", "league/a.js": GREETS} | VIEWER, "python3 ./bot.py"),
    ],
)
def test_what_speaks_to_the_referee_is_started_whatever_lies_beside_it(read, files, how):
    assert read(files)[0] == how


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        ({"main.c": GREETS}, ["bot.c"]),
        ({"main.c": GREETS, "a.out": b"\x7fELF", "report.pdf": "", ".env": ""}, ["bot.c"]),
        ({"src/Bot.java": GREETS, "src/w.txt": "", "bin/Bot.class": ""}, ["src/Bot.java", "src/w.txt"]),
        ({"app/Bot.java": GREETS, "app/w.txt": "", "bin/Bot.class": ""}, ["Bot.java", "w.txt"]),
        ({"bot.toml": 'files = ["a.c", "a"]', "a.c": GREETS, "a": b"\x7fELF"}, ["a.c", "bot.toml"]),
        (within("mine", CMAKE | {"build/CMakeCache.txt": ""}) | {"docs/README": ""}, sorted(CMAKE)),
        (within("mine", NPM | {"node_modules/a/A.java": ""}) | {"README": ""}, sorted(NPM)),
        ({"README": "", "plots.ipynb": notebook("1"), "a/b/go.mod": "", "a/b/a.go": ""}, ["a.go", "go.mod"]),
    ],
)
def test_a_project_is_the_same_however_it_is_packed(read, files, kept):
    assert read(files)[1] == kept


@pytest.mark.parametrize(
    "files",
    [
        {"Cargo.toml": "", "src/main.rs": GREETS, "vendor/crate/.envrc": "Cargo has its checksum"},
        NPM | {"package.json": '{"scripts": {"start": "node --env-file=.env index.js"}}', ".env": ""},
        CMAKE | {"CMakeLists.txt": "configure_file(book.pdf book.pdf COPYONLY)", "book.pdf": ""},
        NPM | {"bot.toml": 'build = "npm"\nfiles = ["*.js*", "node_modules"]', "node_modules/a.js": ""},
        NPM
        | {
            "bot.toml": 'build = "npm"\nfiles = ["*.*", "node_modules"]',
            "node_modules/a": b"\x7fELF",
            "a.ts": "",
        },
    ],
)
def test_what_the_project_needs_is_kept(read, files):
    assert read(files)[1] == sorted(files)


def test_a_notebook_of_plots_does_not_hide_the_archive_beside_it(read, tmp_path):
    packed = zip_of(tmp_path / "mine.zip", {"shark.py": PYTHON}).read_bytes()
    assert read({"plots.ipynb": notebook("1"), "mine.zip": packed}) == ("python3 ./bot.py", ["bot.py"])


def test_two_bots_in_two_languages_are_refused_also_beside_a_project(store, tmp_path):
    folder = folder_of(tmp_path / "mine", {"a.c": GREETS, "A.java": GREETS} | VIEWER)
    assert "It is not plain how to build it" in refusal(store, folder)


def test_a_file_that_no_build_would_make_must_be_there_if_it_is_listed(store, tmp_path):
    folder = folder_of(tmp_path / "mine", {"bot.toml": 'files = ["a.c", "book.txt"]', "a.c": GREETS})
    assert '"book.txt"' in refusal(store, folder)


def test_a_helpers_dependencies_are_fetched_for_a_script_that_names_its_build(tmp_path):
    folder = folder_of(tmp_path / "mine", {"bot.py": PYTHON, "Cargo.toml": "", "src/lib.rs": ""} | MAKE)
    assert [each.usual for each in projects_in(folder)] == ["make", "cargo build --release"]


@pytest.mark.parametrize("files", [{"README": ""}, {"main.c": '#include "cards/cards.h"'} | MAKE])
def test_an_empty_submodule_is_named_as_the_cause(store, tmp_path, files):
    folder = folder_of(tmp_path / "mine", files | SUBMODULE)
    (folder / "cards").mkdir()
    for sent in (folder, zip_of(tmp_path / "mine.zip", files | SUBMODULE)):
        assert '"cards" is an empty git submodule' in refusal(store, sent)


def test_a_submodule_is_mentioned_only_while_it_is_empty(store, tmp_path):
    folder = folder_of(tmp_path / "mine", {"bot.py": PYTHON} | SUBMODULE)
    assert "empty git submodule" in store.add(folder).reading[0]
    assert "submodule" not in store.add(folder_of(folder, {"cards/deck.py": ""})).reading[0]
