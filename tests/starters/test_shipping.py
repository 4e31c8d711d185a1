"""Starters travel in the wheel and the sdist, and what their builds leave behind does not."""

import re
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from referee.bots.starters import LANGUAGES, LINES_LANGUAGES, write_starter
from tests.command import CHECKOUT, referee_json

LEFT_BEHIND = "left-behind"
PLACES = [(name, "", "grpc") for name in LANGUAGES] + [(name, "lines", "lines") for name in LINES_LANGUAGES]


@pytest.fixture(scope="module")
def built_checkout(tmp_path_factory):
    """A copy of the checkout with something at each place that a starter's .gitignore names."""
    copy = tmp_path_factory.mktemp("checkout")
    for file in (".gitignore", "README.md", "pyproject.toml"):
        shutil.copy(CHECKOUT / file, copy)
    for folder in ("proto", "referee"):
        shutil.copytree(CHECKOUT / folder, copy / folder)
    for language, folder, protocol in PLACES:
        starter = copy / "sample_bots" / folder / language
        write_starter(starter, language, protocol)
        shutil.rmtree(starter / "proto")
        for line in (starter / ".gitignore").read_text().splitlines():
            path = starter / line.strip("/") / (LEFT_BEHIND if line.endswith("/") else "")
            path.parent.mkdir(exist_ok=True)
            path.write_text(LEFT_BEHIND)
    (copy / "club").mkdir()
    (copy / "club/signing-key.pem").touch()
    (copy / "club/referee").symlink_to(copy / "referee")  # as a league's cache has
    subprocess.run([sys.executable, "-m", "hatchling", "build"], cwd=copy, check=True, capture_output=True)
    return copy


def build_output_among(names):
    return [name for name in names if name.endswith((LEFT_BEHIND, "Cargo.lock"))]


def test_new_bot_copies_no_build_output(built_checkout, tmp_path, monkeypatch):
    monkeypatch.setattr("referee.bots.starters.sample_path", (built_checkout / "sample_bots").joinpath)
    for language, folder, protocol in PLACES:
        assert build_output_among(map(str, (built_checkout / "sample_bots" / folder / language).rglob("*")))
        assert not build_output_among(write_starter(tmp_path / folder / language, language, protocol).files)


def test_the_sdist_holds_the_package_and_starters_without_build_output_or_a_league(built_checkout):
    with tarfile.open(*built_checkout.glob("dist/*.tar.gz")) as sdist:
        names = [name.partition("/")[2] for name in sdist.getnames()]
    assert {f"sample_bots/{language}/.gitignore" for language in LANGUAGES} < set(names)
    assert not build_output_among(names)
    assert ("referee/cli/main.py" in names, "club/signing-key.pem" in names) == (True, False)


def test_the_wheel_writes_the_same_starters_as_the_checkout(built_checkout, tmp_path):
    with zipfile.ZipFile(*built_checkout.glob("dist/*.whl")) as wheel:
        assert not build_output_among(wheel.namelist())
        wheel.extractall(tmp_path / "site")
    from_wheel = "import referee; assert referee.__file__.endswith('/site/referee/__init__.py')"
    site = {"PYTHONPATH": str(tmp_path / "site")}
    for language in LINES_LANGUAGES:
        folder = tmp_path / "from the wheel" / language
        report = referee_json("new-bot", folder, "-l", language, env=site, prelude=from_wheel)
        assert report["files"] == list(write_starter(tmp_path / language, language).files)


def test_the_npm_lock_leaves_the_choice_of_registry_to_the_author():
    lock = (CHECKOUT / "sample_bots/typescript/package-lock.json").read_text()
    assert not re.findall(r'"resolved": .*', lock)
