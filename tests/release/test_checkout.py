"""What a checkout is on Windows, and what of it may get into a container image."""

import re
import shutil
import subprocess
import tomllib
from pathlib import PurePosixPath

import pytest

from tests.command import CHECKOUT, referee_json


def test_git_for_windows_changes_no_line_ending(tmp_path):
    files = {"sample_bots/bare/bot.py": b"#!/usr/bin/env python3\n", "tests/records/samples/crlf": b"{}\r\n"}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(content)
    shutil.copy(CHECKOUT / ".gitattributes", tmp_path)
    for command in ("init", "add .", "checkout-index --all --prefix windows/"):
        subprocess.run(["git", "-c", "core.autocrlf=true", *command.split()], cwd=tmp_path, check=True)
    assert {name: (tmp_path / "windows" / name).read_bytes() for name in files} == files


def gets_into_the_image(name):
    """As Docker reads .dockerignore: the last pattern that fits the file, or a folder above it, decides."""
    path = PurePosixPath(name)
    for line in reversed((CHECKOUT / ".dockerignore").read_text().splitlines()):
        pattern = re.escape(line.removeprefix("!")).replace(r"\*\*/", "(.*/)?").replace(r"\*", "[^/]*")
        if any(re.fullmatch(pattern, str(each)) for each in (path, *path.parents[:-1])):
            return line.startswith("!")
    return True


def files_in(folder, top):
    paths = (folder, *folder.rglob("*"))
    return [path.relative_to(top).as_posix() for path in paths if path.is_file()]


def test_an_image_gets_all_that_the_wheel_is_made_of():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    parts = project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
    parts += ["pyproject.toml", project["project"]["readme"]]
    built = re.compile(r"__pycache__|^sample_bots/.*/(build|node_modules|target)/")
    needed = [
        name for part in parts for name in files_in(CHECKOUT / part, CHECKOUT) if not built.search(name)
    ]
    assert "referee/league/league.toml" in needed
    assert [name for name in needed if not gets_into_the_image(name)] == []


@pytest.fixture(scope="module")
def files_of_a_league(tmp_path_factory):
    folder = tmp_path_factory.mktemp("organiser")
    for command in ("init", "submit random greedy", "night --set points=1", "backup league.tar.gz"):
        referee_json(*command.split(), cwd=folder)
    return files_in(folder, folder)


@pytest.mark.parametrize("place", [".", "deploy", "docs/reference", "proto", "referee", "sample_bots/greedy"])
def test_an_image_gets_at_most_the_settings_of_a_league_in_the_checkout(files_of_a_league, place):
    assert "league/private/signing-key.pem" in files_of_a_league
    let_in = {name for name in files_of_a_league if gets_into_the_image(f"{place}/{name}")}
    assert let_in <= {"league/league.toml"}
