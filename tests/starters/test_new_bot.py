import errno
import tomllib
from pathlib import Path

import pytest

from referee.api import InputError, find_copies
from referee.bots.starters import LANGUAGES, LINES_LANGUAGES, language_named, proto_path, write_starter
from referee.bots.submission.manifest import read_manifest
from tests.command import referee, referee_json
from tests.league.staging import make_league

PROTOCOL = "durak/v1/bot.proto"


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def name_in(folder):
    return tomllib.loads((folder / "bot.toml").read_text(encoding="utf-8"))["name"]


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_starter_has_its_own_protocol_and_the_name_of_its_folder(tmp_path, language):
    folder = tmp_path / "bots" / "mybot"
    starter = write_starter(folder, language)
    assert list(starter.files) == files_in(folder)
    assert {".gitignore", "Makefile", "README.md", "bot.toml"} < set(starter.files)
    assert files_in(folder / "proto") == [PROTOCOL]
    assert (folder / "proto" / PROTOCOL).read_text() == (proto_path() / PROTOCOL).read_text()
    assert name_in(folder) == "mybot"


@pytest.mark.parametrize("language", LINES_LANGUAGES)
def test_a_lines_starter_says_so_and_is_not_left_to_its_author_to_build(tmp_path, language):
    starter = write_starter(tmp_path / "mybot", language, " Lines")
    manifest = read_manifest(tmp_path / "mybot/bot.toml")
    assert (manifest.name, manifest.protocol) == ("mybot", "lines")
    assert (starter.needs_build, bool(manifest.build)) == (False, language != "python")


def test_each_untouched_lines_starter_is_recognised_and_a_changed_one_is_not(tmp_path):
    folders = [tmp_path / name for name in (*LINES_LANGUAGES, "changed")]
    for folder, language in zip(folders, (*LINES_LANGUAGES, "kotlin"), strict=True):
        write_starter(folder, language, "lines")
        (folder / "bot.toml").write_text('run = "python3 --version"')  # so that no compiler is needed
    (tmp_path / "changed/src/main/kotlin/Bot.kt").write_text("fun main() {}")
    league = make_league(tmp_path / "league", *folders)
    assert find_copies(league).starters == {language: f"lines/{language}" for language in LINES_LANGUAGES}


def test_some_have_only_lines_and_the_others_default_to_grpc(tmp_path):
    defaults = {"c": "lines", "csharp": "lines", "kotlin": "lines", "cpp": "grpc"}
    assert {each: write_starter(tmp_path / each, each).protocol for each in defaults} == defaults
    for language, protocol, advice in (("c", "grpc", "only lines"), ("go", "line", 'Did you mean "lines"')):
        with pytest.raises(InputError, match=advice):
            write_starter(tmp_path / "mybot", language, protocol)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[("C++", "cpp"), ("ts", "typescript"), ("JS", "typescript"), ("golang", "go"), (" Rust ", "rust")],
        *[("C#", "csharp"), ("cs", "csharp"), ("dotnet", "csharp"), ("kt", "kotlin")],
    ],
)
def test_a_language_goes_by_the_names_that_people_type(typed, meant):
    assert language_named(typed) == meant


@pytest.mark.parametrize(("typed", "advice"), [("pyhton", 'Did you mean "python"'), ("zig", "Choose from")])
def test_an_unknown_language_gets_advice_and_no_folder(tmp_path, typed, advice):
    with pytest.raises(InputError, match=advice):
        write_starter(tmp_path / "mybot", typed)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["my bot", "дурак 🃏", 'say "hi"', r"a\1\n"])
def test_an_unusual_name_reaches_the_manifest_unchanged(tmp_path, name):
    write_starter(tmp_path / name, "go")
    assert name_in(tmp_path / name) == name


def test_a_folder_that_cannot_name_a_bot_is_not_made(tmp_path):
    with pytest.raises(InputError, match="control character"):
        write_starter(tmp_path / "red\x1b[31m", "go")
    assert not any(tmp_path.iterdir())


def test_the_current_folder_will_do_after_git_init(tmp_path, monkeypatch):
    (tmp_path / "mybot" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "mybot")
    assert write_starter(Path(), "python").name == "mybot"


@pytest.mark.parametrize(
    ("target", "message"),
    [(".", "is not empty"), ("bot.py", "is not a folder"), ("bot.py/a", "Cannot write")],
)
def test_nothing_is_overwritten(tmp_path, target, message):
    (tmp_path / "bot.py").write_text("mine")
    with pytest.raises(InputError, match=message):
        write_starter(tmp_path / target, "python")
    assert files_in(tmp_path) == ["bot.py"]
    assert (tmp_path / "bot.py").read_text() == "mine"


@pytest.mark.parametrize("others", [[], ["proto/mine.txt"]])
def test_a_full_disk_takes_back_all_that_was_written_and_only_that(tmp_path, monkeypatch, others):
    open_path = Path.open

    def fill_up_at_the_protocol(path, mode="r", *arguments, **options):
        if path.suffix == ".proto" and mode == "x":
            for name in others:  # saved meanwhile
                (tmp_path / name).touch()
            raise OSError(errno.ENOSPC, "No space left on device")
        return open_path(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", fill_up_at_the_protocol)
    with pytest.raises(InputError, match="No space left"):
        write_starter(tmp_path, "java")
    assert (files_in(tmp_path), any(tmp_path.iterdir())) == (others, bool(others))


def test_the_command_says_what_to_do_next_and_refuses_a_second_time(tmp_path):
    first, second = (referee("new-bot", "my bot", "--language", "go", cwd=tmp_path) for _ in range(2))
    assert first.stdout.splitlines()[1:] == [
        "  make -C 'my bot'",
        "  referee check 'my bot'",
        "  referee submit 'my bot'",
    ]
    assert (second.returncode, second.stdout) == (2, "")
    assert second.stderr == "Error: my bot is not empty. Name a new folder for the bot.\n"


def test_the_command_needs_no_module_that_windows_lacks(tmp_path):
    # The standard library's own optional imports come first: they choose by platform.
    prelude = """
import subprocess, sys
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"]))
"""
    report = referee_json("new-bot", "mybot", "--language", "c++", cwd=tmp_path, prelude=prelude)
    files = files_in(tmp_path / "mybot")
    assert report == {
        "format": 1,
        "name": "mybot",
        "language": "cpp",
        "protocol": "grpc",
        "folder": "mybot",
        "files": files,
    }
