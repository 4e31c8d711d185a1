import asyncio

from referee.api import withdraw
from referee.web.server import pages
from referee.web.site.contents import Item


def test_a_page_is_made_once_for_each_change_however_many_ask(league, monkeypatch):
    monkeypatch.setattr(pages, "SECONDS_BETWEEN_LOOKS", 0)
    made = []

    def find(contents):
        return Item(lambda: made.append(contents.view) or f"view {len(made)}")

    async def watch():
        cache = pages.PageCache(league)
        for _ in range(3):
            await asyncio.gather(*(cache.get("page", find) for _ in range(100)))
        assert len(made) == 1
        withdraw(league, "printer")
        await asyncio.gather(*(cache.get("page", find) for _ in range(100)))
        assert (await cache.get("page", find)).plain == b"view 2"

    asyncio.run(watch())
    before, after = made
    assert after.nights == before.nights  # the same objects, so nothing about them is read again
    assert after.season is before.season


def test_the_pages_that_nobody_has_asked_for_longest_are_forgotten(past, monkeypatch):
    monkeypatch.setattr(pages, "_MOST_BYTES_KEPT", 2500)
    made = []

    async def browse():
        cache = pages.PageCache(past)
        for key in "abacab":
            await cache.get(key, lambda _, key=key: Item(lambda: made.append(key) or key * 1000))

    asyncio.run(browse())
    assert "".join(made) == "abcb"
