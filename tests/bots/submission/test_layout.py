import os

import pytest

from tests.bots.submitting import (
    ECHO,
    MANIFEST,
    TINY,
    Link,
    file_of,
    folder_of,
    printed,
    refusal,
    stored_names,
)

SCRIPT = "#!/bin/sh\nif true; then\n  echo hello\nfi\n"


@pytest.mark.parametrize(
    ("name", "content", "mended"),
    [
        ("plain", SCRIPT, ()),
        ("no-shebang.sh", "echo hello\n", ()),
        ("windows", SCRIPT.replace("\n", "\r\n"), ("windows: changed the line endings to LF.",)),
        ("marked.sh", "\ufeff" + SCRIPT, ("marked.sh: removed the byte-order mark.",)),
        ("spaced", "\n\n" + SCRIPT, ("spaced: moved the #! line to the top.",)),
        ("wide.py", "print('hello')\r\n".encode("utf-16"), ("wide.py: converted UTF-16 to UTF-8.",)),
        ("LOUD.PY", "\ufeffprint('hello')\r\n", ()),
        ("random.py", "import random; print(random.choice(['hello']))", ()),
    ],
)
def test_a_script_runs_whichever_editor_saved_it(store, sandbox, tmp_path, name, content, mended):
    bot = store.add(file_of(tmp_path / name, content))
    assert (printed(sandbox, store, bot), bot.mended) == ("hello", mended)


def test_binary_data_that_would_spell_a_shebang_in_utf16_is_not_mended(store, tmp_path):
    weights = "#!\r\n".encode("utf-16-le")
    bot = store.add(folder_of(tmp_path / "mine", TINY | {"weights": weights}))
    assert ((bot.folder / "weights").read_bytes(), bot.mended) == (weights, ())


def test_a_lone_file_is_named_after_itself_but_its_name_is_not_in_the_digest(store, tmp_path):
    first, second = (store.add(file_of(tmp_path / name, "pass")) for name in ("Дурак.py", "Дурак (1).py"))
    assert (first.name, second.name, first.digest) == ("Дурак", "Дурак (1)", second.digest)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("bot.py", "", "empty file"),
        ("Bot.hs", "main = pure ()", "not built yet"),
        ("bot.ipynb", "{}", "notebook"),
        ("bot", "version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        ("essay.pdf", "%PDF", "not a program"),
        ("bot", "#!/opt/bin/no-such-lisp\n", 'needs the interpreter "no-such-lisp"'),
    ],
)
def test_a_file_that_is_no_bot_is_named_for_what_it_is(store, tmp_path, name, content, cause):
    assert cause in refusal(store, file_of(tmp_path / name, content))


def test_pipes_are_never_opened(store, tmp_path):
    folder = folder_of(tmp_path / "mine", TINY)
    os.mkfifo(folder / "pipe")
    assert "a pipe or a device" in refusal(store, folder / "pipe")
    assert stored_names(store.add(folder)) == ["bot.py", "bot.toml"]


@pytest.mark.parametrize("spelling", ["Bot.TOML", "bot.toml.txt"])
def test_a_misnamed_manifest_is_renamed(store, tmp_path, spelling):
    bot = store.add(folder_of(tmp_path / "odd", {spelling: MANIFEST, "bot.py": TINY["bot.py"]}))
    assert bot.mended == (f"{spelling}: renamed to bot.toml.",)
    assert bot.digest == store.add(folder_of(tmp_path / "plain", TINY)).digest


def test_a_folder_without_a_manifest_is_told_what_to_do(store, tmp_path):
    assert "Add one with the command" in refusal(store, folder_of(tmp_path / "bare", {"a": "1", "b": "2"}))
    for name in ("mine", "yours"):
        folder_of(tmp_path / "all" / name, TINY)
    assert '"mine" and "yours" each have one' in refusal(store, tmp_path / "all")


def test_the_files_list_keeps_a_build_folder_out(store, tmp_path):
    files = {
        "bot.toml": 'run = ["./target/release/bot"]\nfiles = ["target/release/bot", "data/", "*.cfg"]',
        "target/release/bot": ECHO,
        "target/debug/big.rlib": "x",
        "target/sysroot": Link("/usr"),
        "data/deep/book": "x",
        "tuning.cfg": "x",
        "src/main.rs": "x",
    }
    bot = store.add(folder_of(tmp_path / "mine", files))
    assert stored_names(bot) == ["bot.toml", "data/deep/book", "target/release/bot", "tuning.cfg"]


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        ('["bot.py", "wieghts"]', 'bot.toml names "wieghts", which is missing. Did you mean "weights"?'),
        ('["weights"]', '"bot.py" is not among the "files" of bot.toml. Add it to that list.'),
        ('["../secret"]', '"../secret" lies outside the bot\'s folder. Use only paths inside it.'),
        ('["**/*.py"]', 'bot.toml: "files" does not know "**/". List the whole folder.'),
    ],
)
def test_a_wrong_files_list_is_named(store, tmp_path, listed, cause):
    files = TINY | {"bot.toml": f"{MANIFEST}files = {listed}", "weights": "x"}
    assert refusal(store, folder_of(tmp_path / "mine", files)) == cause


def test_links_inside_the_folder_are_kept_and_broken_ones_left_out(store, tmp_path):
    links = {"modules/.bin/run": Link("../pkg/cli"), "alias": Link("modules/pkg"), "modules/pkg/cli": "x"}
    broken = {"gone": Link("nothing"), "loop": Link("loop")}
    bot = store.add(folder_of(tmp_path / "mine", TINY | links | broken))
    assert os.readlink(bot.folder / "modules/.bin/run") == "../pkg/cli"
    assert (bot.folder / "alias" / "cli").read_text() == "x"
    assert bot.mended == tuple(f"{name}: left out, as it is a link to nothing." for name in broken)


@pytest.mark.parametrize("name", ["data", "bot.toml"])
def test_a_link_to_outside_the_folder_is_refused_unread(store, tmp_path, name):
    decoy = file_of(tmp_path / "decoy", "the secret")
    cause = refusal(store, folder_of(tmp_path / "mine", TINY | {name: Link(decoy)}))
    assert "is a link" in cause
    assert "the secret" not in cause


def test_a_league_inside_the_folder_never_becomes_part_of_the_bot(store, tmp_path):
    folder_of(tmp_path, TINY | {"other/league.toml": "", "other/signing.key": "secret"})
    first = store.add(tmp_path)
    assert stored_names(first) == ["bot.py", "bot.toml"]
    assert store.add(tmp_path).digest == first.digest
    assert "It is a league" in refusal(store, folder_of(tmp_path / "other", TINY))
