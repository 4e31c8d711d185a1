import shutil

import pytest

from tests.web.leagues import copy_of, league_with_a_past

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def past(tmp_path_factory):
    """To be read only."""
    return league_with_a_past(tmp_path_factory.mktemp("past"))


@pytest.fixture
def league(past, tmp_path):
    return copy_of(past, tmp_path)


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright

    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert found, "These tests need chromium on PATH."
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=_QUIET)


@pytest.fixture
def page(browser):
    """A tab that fails its test on any error of a script, and on anything that the page's policy refused."""
    context = browser.new_context(viewport={"width": 1280, "height": 720}, reduced_motion="reduce")
    context.set_default_timeout(120_000)
    errors = []
    context.on("weberror", lambda error: errors.append(error.error.message))
    context.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
    yield context.new_page()
    context.close()
    assert errors == []
