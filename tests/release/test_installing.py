"""The product, installed outside the checkout in each way that users install it.

`make test-install` tries the newest Python and the lowest versions. REFEREE_TEST_INSTALLS=all adds every pair
of a source and an installer.
"""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.command import CHECKOUT

pytestmark = pytest.mark.network

EVERY_WAY = [(source, installer) for source in ("wheel", "sdist", "git") for installer in ("pip", "uv")]
WAYS = [
    ("git", "uv", os.environ.get("REFEREE_TEST_NEWEST_PYTHON", "python3.15")),
    *((*way, sys.executable) for way in EVERY_WAY if os.environ.get("REFEREE_TEST_INSTALLS") == "all"),
]
UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*words, cwd=None, status=0):
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "--directory", dist, cwd=CHECKOUT)
    return {
        "wheel": next(dist.glob("*.whl")),
        "sdist": next(dist.glob("*.tar.gz")),
        "git": f"git+{CHECKOUT.as_uri()}",
    }


def install_with_uv(home, python, *requirements):
    run(*UV, "venv", "--python", python, home / "venv")
    run(*UV, "pip", "install", "--python", home / "venv", *requirements)


def assert_works(home):
    def referee(*arguments, status=0):
        return run(home / "venv/bin/referee", *arguments, cwd=home, status=status)

    night = json.loads(referee("demo", "--json").stdout)
    games = [game for series in night["series"] for game in series["games"]]
    assert {game["reason"] for game in games} == {"played-out"}
    referee("verify", "league")
    referee("replay", games[0]["replay"], "--html", "game.html")
    assert "<script" in (home / "game.html").read_text()

    referee("new-bot", "in-go", "--language", "go")
    assert list((home / "in-go").rglob("bot.proto"))
    referee("new-bot", "mybot", "--language", "python")
    referee("submit", "mybot")
    referee("night", "--set", "format=swiss", "--set", "rounds=1", "--set", "points=1")
    referee("site", "site")
    assert "The deck has 36 cards" in (home / "site/start.html").read_text()
    assert (home / "site/starters/python.zip").exists()
    return referee


@pytest.mark.parametrize(("source", "installer", "python"), WAYS)
def test_an_install_works_outside_the_checkout_and_names_the_extras_that_it_lacks(
    sources, tmp_path, source, installer, python
):
    python = shutil.which(python)
    assert python, "Set REFEREE_TEST_NEWEST_PYTHON to the newest Python's path."
    if installer == "uv":
        install_with_uv(tmp_path, python, sources[source])
    else:
        run(python, "-m", "venv", tmp_path / "venv")
        run(tmp_path / "venv/bin/pip", "install", "--no-compile", sources[source])
    referee = assert_works(tmp_path)
    assert "[serve]" in referee("serve", status=2).stderr
    assert "[cluster]" in referee("night", "--scheduler", "tcp://127.0.0.1:1", status=2).stderr


def test_the_lowest_versions_that_are_allowed_work(sources, tmp_path):
    lowest = ("--resolution", "lowest-direct", "--requirement", CHECKOUT / "pyproject.toml")
    install_with_uv(tmp_path, sys.executable, *lowest, sources["sdist"])
    assert_works(tmp_path)
