"""Everything that a site holds, by address. What is not listed here can be neither written nor served."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from referee.base.files import read_bytes
from referee.replay.reading import read_replay
from referee.replay.record_files import MAX_RECORD_SIZE
from referee.web.rendering import assets
from referee.web.site import addresses
from referee.web.site.edition import Edition
from referee.web.site.pages import Pages
from referee.web.site.views import NightView
from referee.web.viewer import game_script


class Item(NamedTuple):
    make: Callable[[], str | bytes]
    source: Path | None = None  # a file that never changes, if the item follows from that alone

    def content(self) -> bytes:
        made = self.make()
        return made.encode() if isinstance(made, str) else made


class Contents:
    def __init__(self, edition: Edition, *, live: bool) -> None:
        self.edition = edition
        self._pages = Pages(edition, live=live)
        self._is_live = live

    def __iter__(self) -> Iterator[tuple[str, Item]]:
        yield from self._top.items()
        for night in self.edition.nights.values():
            yield from self._of_night(night).items()
            for series_id in night.series:
                yield from self._of_series(night, series_id).items()

    def find(self, address: str) -> Item | None:
        """An address is only ever looked up, and never made into a path."""
        match address.split("/"):
            case ["nights", night_id, _] if night := self.edition.nights.get(night_id):
                return self._of_night(night).get(address)
            case ["nights", night_id, series_id, _] if night := self.edition.nights.get(night_id):
                return self._of_series(night, series_id).get(address) if series_id in night.series else None
        return self._top.get(address)

    @cached_property
    def _top(self) -> dict[str, Item]:
        pages, edition = self._pages, self.edition
        fixed = ["index.html", "bots.html", "league.html", "projector.html", "game.html"]
        if self._is_live:
            fixed.append("enter.html")
        return {
            **{name: Item(partial(pages.fixed, name)) for name in fixed},
            **{f"assets/{name}": Item(text.encode) for name, text in assets().items()},
            **{addresses.season(name): Item(partial(pages.season, name)) for name in edition.seasons},
            **{addresses.bot(name): Item(partial(pages.bot, name)) for name in edition.bots},
        }

    def _of_night(self, night: NightView) -> dict[str, Item]:
        records = {f"nights/{night.id}/{name}": _copy_of(path) for name, path in night.records.items()}
        return {addresses.night(night.id): Item(partial(self._pages.night, night)), **records}

    def _of_series(self, night: NightView, series_id: str) -> dict[str, Item]:
        items = {addresses.series(night.id, series_id): Item(partial(self._pages.series, night, series_id))}
        for game in night.published(series_id):
            address = addresses.replay(night.id, series_id, game.game, game.attempt)
            items[address] = _copy_of(game.replay)
            items[f"{address.removesuffix('.jsonl')}.js"] = Item(partial(_script, game.replay), game.replay)
        return items


def _copy_of(path: Path) -> Item:
    return Item(partial(read_bytes, path, MAX_RECORD_SIZE), path)


def _script(replay: Path) -> str:
    return game_script(read_replay(replay))
