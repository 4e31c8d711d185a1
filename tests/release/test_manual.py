"""The manual's commands and examples run, and its links lead somewhere."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command import CHECKOUT
from tests.release.surface import flags

PAGES = [
    CHECKOUT / "README.md",
    CHECKOUT / "CHANGELOG.md",
    *sorted(CHECKOUT.glob("docs/*/*.md")),
    *sorted(CHECKOUT.glob("sample_bots/*/README.md")),
]
RUN_BY_THEIR_OWN_TESTS = (
    "docs/guides/check-a-result.md",
    "docs/guides/use-a-cluster.md",
    "docs/guides/write-a-grpc-bot.md",
)
CITATION = re.compile(r"(?<![\w/])docs/[\w/-]+\.md")


def text_of(page):
    return page.read_text(encoding="utf-8")


def pages_with(language):
    """Of the manual. A starter's page needs its toolchain."""
    names = [page.relative_to(CHECKOUT).as_posix() for page in PAGES if f"```{language}\n" in text_of(page)]
    return [name for name in names if not name.startswith("sample_bots/")]


@pytest.mark.parametrize("page", [page for page in pages_with("sh") if page not in RUN_BY_THEIR_OWN_TESTS])
def test_the_shell_blocks_of_a_guide_run_in_order(page, tmp_path):
    script = "".join(re.findall(r"^```sh\n(.*?)^```", text_of(CHECKOUT / page), re.MULTILINE | re.DOTALL))
    assert "referee" in script
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-exc", script], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", pages_with("pycon"))
def test_the_python_examples_give_what_they_show(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testfile(str(CHECKOUT / page), False, encoding="utf-8")
    assert attempted > failed == 0


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_every_link_command_and_flag_on_a_page_exists(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors_of(linked), f"{target}#{anchor}"
    offered = set(flags())
    for command, rest in re.findall(
        r"(?:^ *|`)referee (?!-)([a-z-]+)([^`|#\n]*)", text_of(page), re.MULTILINE
    ):
        assert command in offered
        own = re.sub(r'"[^"]*"', "", rest)  # flags in quotes are a bot's
        assert {f"{command} {flag}" for flag in re.findall(r" (--[a-z0-9-]+)", own)} <= offered


def test_the_readme_lists_every_page():
    pages = {page.relative_to(CHECKOUT).as_posix() for page in CHECKOUT.glob("docs/**/*.md")}
    assert set(CITATION.findall(text_of(CHECKOUT / "README.md"))) == pages


def test_every_page_that_the_source_cites_exists():
    shipped = ("benchmarks/*.py", "deploy/*", "proto/**/*", "referee/**/*", "tests/**/*.py", "Makefile")
    starters = ("sample_bots/*/*", "sample_bots/*/src/**/*", "sample_bots/lines/*/*")
    files = [file for pattern in (*shipped, *starters) for file in CHECKOUT.glob(pattern) if file.is_file()]
    cited = {
        (file, page)
        for file in files
        if file.suffix != ".pyc"
        for page in CITATION.findall(file.read_text(encoding="utf-8", errors="replace"))
    }
    assert cited
    assert {(file, page) for file, page in cited if not (CHECKOUT / page).exists()} == set()
