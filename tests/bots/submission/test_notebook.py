import json

import pytest

from tests.bots.submission.projects import PLAY, notebook
from tests.bots.submitting import file_of, folder_of, printed, refusal, stored_names
from tests.command import referee


def added(store, tmp_path, *cells):
    return store.add(file_of(tmp_path / "Shark.ipynb", notebook(*cells)))


@pytest.mark.parametrize(
    ("cells", "output"),
    [
        (["%timeit f(1,\n  2)\nprint(1)", "%%capture\n%%bash\necho 0"], "1"),
        (["x = 1", "", "x += 1\r\nprint(x)"], "2"),
        (["%matplotlib inline\nif True:\n    !ls \\\n  -l\nprint(1)"], "1"),
        (['x = """a\n%b\n!c # \\"""\n"""\nprint(repr(x))'], repr('a\n%b\n!c # """\n')),
        (["print(7\n% 4, 1\n!= 2, ')' # (\n)\n!ls\nprint(9 \\\n% 5)"], "3 True )\n4"),
        (["!echo it's (\nfiles = !ls\nlen?\n?len", "ls", "cd ..", "cat = 1\nprint(cat)"], "1"),
        (["%%time\nx = 1", "%time y = (x +\n1)", "#@title Go\n%%capture out\nprint(y)"], "2"),
        (["%%timeit\nprint(0)", "%%bash\necho 0", "%%writefile\nprint(0)", "  print(1)\n  print(2)"], "1\n2"),
        (["x = 1", "from __future__ import (\n  annotations)\ndef f(a: Later): ...\nprint(x)"], "1"),
        (
            ["%%writefile /content/a/b.py\nx = 1", "%%file -a a/b.py\nx += 1", "from a.b import x; print(x)"],
            "2",
        ),
    ],
)
def test_cells_run_in_order_without_what_only_jupyter_knows(sandbox, store, tmp_path, cells, output):
    assert printed(sandbox, store, added(store, tmp_path, *cells)) == output


def test_what_was_done_is_said(store, tmp_path):
    bot = added(store, tmp_path, "x = 1", "!wget \x1b[2J")
    assert (bot.name, stored_names(bot), bot.mended[0]) == (
        "Shark",
        ["bot.py"],
        '"Shark.ipynb" becomes "bot.py".',
    )
    assert bot.mended[1].startswith('Code cell 2: "!wget ')
    assert bot.mended[1].isprintable()


def test_running_or_renaming_it_makes_no_new_bot_and_stores_no_name(store, tmp_path):
    def stored(name, author):
        files = {
            name: notebook(PLAY, "play()", author=author),
            "data/train.ipynb": notebook("1", author=author),
        }
        return store.add(folder_of(tmp_path / str(author), files | {"weights.txt": "1"}))

    fresh, run = stored("a.ipynb", None), stored("b.ipynb.txt", "janedoe")
    assert (run.digest, stored_names(run)) == (fresh.digest, ["bot.py", "bot.toml", "weights.txt"])
    assert not any(b"janedoe" in path.read_bytes() for path in run.folder.iterdir())


@pytest.mark.parametrize(
    ("files", "started"),
    [
        ({"a.ipynb": notebook(f"%%writefile shark.py\n{PLAY}play()", "!python shark.py")}, f"{PLAY}play()\n"),
        ({"a.ipynb": notebook(f"%%writefile bot.py\n{PLAY}", "import bot"), "bot.py": f"{PLAY}play()"}, PLAY),
        ({"a.ipynb": notebook(f"%%writefile talk.py\n{PLAY}", "import talk")}, "import talk"),
        ({"a.ipynb": notebook("import talk"), "talk.py": PLAY}, "import talk"),
        ({"a.ipynb": notebook("import bot", PLAY), "bot.py": "x = 1"}, "import bot"),
        ({"a.ipynb": notebook("import os"), "b.ipynb": notebook("import re", PLAY)}, "import re"),
        ({"a.ipynb": notebook("import shark", PLAY), "shark.py": f"{PLAY}play()"}, PLAY),
        ({"a.ipynb": "{", "src/bot.py": PLAY}, PLAY),
    ],
)
def test_the_notebook_or_the_script_that_plays_is_started(store, tmp_path, files, started):
    bot = store.add(folder_of(tmp_path / "mine", files))
    assert (bot.folder / bot.command[-1]).read_text().startswith(started)


def test_a_traceback_names_the_cell(tmp_path):
    book = file_of(tmp_path / "a.ipynb", notebook("import os", "def f():\n    return 1 / 0", "f()"))
    said = referee("check", book, cwd=tmp_path).stdout
    assert "f()  # code cell 3" in said
    assert "return 1 / 0  # code cell 2" in said


@pytest.mark.parametrize("cell", ["from google.colab import drive", "display(1)"])
def test_what_only_a_notebook_server_has_is_named(tmp_path, cell):
    book = file_of(tmp_path / "a.ipynb", notebook(cell))
    assert "It needs Colab or Jupyter itself" in referee("check", book, cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: notebook("1", language="julia"), 'is in "julia", not Python'),
        (lambda: json.dumps({"cells": [], "metadata": {"language_info": {"name": "R"}}}), 'is in "R"'),
        (lambda: notebook(PLAY)[:-20], "is damaged"),
        (lambda: "<!DOCTYPE html>", "is damaged"),
        (lambda: '{"cells": [], "metadata": ' + "[" * 100_000, "is damaged"),
        (lambda: '{"nbformat": 3, "worksheets": []}', "no notebook of format 4"),
        (lambda: notebook("1") + " " * 2**26, "more than 64 MiB"),
        (lambda: notebook("#" * (2**19 + 1)), "more than 512 KiB of code"),
        (lambda: notebook("%%writefile ../bot.py\n1"), "outside the bot's folder"),
        (lambda: notebook("%%writefile b.ipynb\ndurak ready"), "not a program"),
        (lambda: notebook(""), "empty"),
    ],
)
def test_a_notebook_that_cannot_be_a_bot_is_refused_with_its_cause(store, tmp_path, content, cause):
    assert cause in refusal(store, file_of(tmp_path / "a.ipynb", content()))
