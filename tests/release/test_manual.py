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
    *sorted(CHECKOUT.glob("docs/*.md")),
    *sorted(CHECKOUT.glob("sample_bots/*/README.md")),
]


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", ["README.md", "docs/entrants.md", "docs/organisers.md"])
def test_the_shell_blocks_of_a_guide_run_in_order(page, tmp_path):
    script = "".join(re.findall(r"^```sh\n(.*?)^```", text_of(CHECKOUT / page), re.MULTILINE | re.DOTALL))
    assert "referee" in script
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-exc", script], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_python_examples_give_what_they_show(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testfile(str(CHECKOUT / "docs/python.md"), False, encoding="utf-8")
    assert (failed, attempted > 10) == (0, True)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_every_link_and_every_flag_on_a_page_exists(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors_of(linked), f"{target}#{anchor}"
    offered = set(flags())
    for command, rest in re.findall(r"(?:^ *|`)referee ([a-z-]+)([^`|#\n]*)", text_of(page), re.MULTILINE):
        if command in offered:
            assert {f"{command} {flag}" for flag in re.findall(r" (--[a-z0-9-]+)", rest)} <= offered
