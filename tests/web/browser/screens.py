"""Looks at a page as a phone and a projector show it, in light and dark."""

import os
from itertools import product
from pathlib import Path

_SCREENS = {"phone": {"width": 360, "height": 780}, "projector": {"width": 1920, "height": 1080}}


def each_screen(page, name):
    """No screen may scroll sideways. With SCREENSHOTS=DIR, a picture of each is kept there."""
    before = page.viewport_size
    for (screen, size), scheme in product(_SCREENS.items(), ("light", "dark")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], (name, screen)
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{screen}-{scheme}.png"), full_page=True)
        yield screen
    page.set_viewport_size(before)


def assert_fits(page, name):
    assert len(list(each_screen(page, name))) == 4
