import shutil

import pytest

from tests.processes import wait_until
from tests.web.leagues import copy_of, league_with_a_past

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def past(tmp_path_factory):
    """To be read only."""
    return league_with_a_past(tmp_path_factory.mktemp("past"))


@pytest.fixture
def league(past, tmp_path):
    return copy_of(past, tmp_path)


def _program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"These tests need {names[0]} on PATH."
    return found


@pytest.fixture(scope="session")
def playwright():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request, playwright, downloads):
    if request.param == "firefox":
        # This channel drives an ordinary Firefox, through WebDriver BiDi.
        browser = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=_program("firefox", "firefox-esr"),
            downloads_path=downloads,
        )
    else:
        found = _program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
        browser = playwright.chromium.launch(executable_path=found, args=_QUIET)
    yield browser
    browser.close()


@pytest.fixture
def download(browser, downloads, tmp_path):
    """Clicks a link, and returns the file that it saved."""

    def download(link):
        if browser.browser_type.name == "firefox":  # which saves it, but tells Playwright nothing
            link.click()
            (saved,) = wait_until(lambda: _whole_files(downloads))
            return saved.rename(tmp_path / saved.name)
        with link.page.expect_download() as started:
            link.click()
        started.value.save_as(saved := tmp_path / started.value.suggested_filename)
        return saved

    return download


def _whole_files(folder):
    """Firefox keeps an empty file in the place of one that is still coming."""
    return [path for path in folder.iterdir() if path.suffix != ".part" and path.stat().st_size]


@pytest.fixture
def page(browser):
    """A tab that fails its test on any error of a script, and on anything that the page's policy refused."""
    context = browser.new_context(
        viewport={"width": 1280, "height": 720}, reduced_motion="reduce", ignore_https_errors=True
    )
    context.set_default_timeout(60_000)
    errors = []
    context.on("weberror", lambda error: errors.append(error.error.message))
    context.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
    yield context.new_page()
    context.close()
    assert errors == []
