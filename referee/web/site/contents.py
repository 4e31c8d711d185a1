"""Everything that a site holds, by address. What is not listed here can be neither written nor served.

The site of a match is a league's viewer and styles, behind one list of games.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from referee.base.errors import InputError
from referee.base.files import read_bytes
from referee.league.results.index import Results
from referee.league.results.queries import GameFilter, GameSummary, find_games
from referee.records.documents import MAX_RECORD_SIZE
from referee.records.formats import Finding, FindingError, encode_line
from referee.records.layout import CATALOGUE
from referee.records.lines import Replay
from referee.records.replay import listed_replay, parse_body, read_replay
from referee.records.seal import SealedFile
from referee.web.rendering import assets
from referee.web.site import addresses
from referee.web.site.addresses import NOT_FOUND, Catalogue
from referee.web.site.pages import bot_values, league_values, night_values, render_page, series_values
from referee.web.site.starters import starter_downloads
from referee.web.site.views import LeagueView, NightView
from referee.web.viewer import game_script, rulings_script

_MATCH = "match"  # in addresses, where a league has a night's name


class DamagedReplayError(InputError):
    """The rest of the site can do without it."""

    def __init__(self, path: Path, finding: Finding) -> None:
        super().__init__(finding.at(path))
        self.finding = finding


class Item(NamedTuple):
    make: Callable[[], str | bytes]
    source: Path | None = None  # a file that never changes, if the item follows from that alone

    def content(self) -> bytes:
        made = self.make()
        return made.encode() if isinstance(made, str) else made


class Contents:
    def __init__(self, view: LeagueView, *, live: bool, holds: Callable[[str], bool] = bool) -> None:
        self.view = view
        self._is_live, self._holds = live, holds  # a page links only to a replay or a zip that the site holds

    def __iter__(self) -> Iterator[tuple[str, Item]]:
        """Each replay and zip comes before the pages that link to it."""
        for night in self.view.nights.values():
            for series_id in night.series:
                yield from self._of_series(night, series_id).items()
            yield from self._of_night(night).items()
        yield from self._top.items()

    def dead_end(self, depth: int, problem: str) -> Item:
        """What an address with that many slashes shows in place of what was asked for."""
        return self._page("/" * depth, NOT_FOUND, partial(dict, problem=problem))["/" * depth]

    def find(self, address: str) -> Item | None:
        """An address is only ever looked up, and never made into a path."""
        match address.split("/"):
            case ["nights", night_id, _] if night := self.view.nights.get(night_id):
                return self._of_night(night).get(address) or self._top.get(address)
            case ["nights", night_id, series_id, _] if night := self.view.nights.get(night_id):
                item = self._of_series(night, series_id).get(address) if series_id in night.series else None
                return None if item and item.source and not item.source.exists() else item
        return self._top.get(address)

    @cached_property
    def _top(self) -> dict[str, Item]:
        view = self.view
        fixed = ["index.html", "bots.html", "league.html", "start.html", "projector.html", "game.html"]
        fixed += [NOT_FOUND, "enter.html", "organiser.html"] if self._is_live else [NOT_FOUND]
        items = {CATALOGUE: Item(self._catalogue), **_asset_items()}
        items |= {address: _copy_of(view.league.folder / address) for address in view.notices}
        items |= {address: Item(make) for address, make in starter_downloads(view.settings)}
        for name in fixed:
            items |= self._page(name, name, dict)
        for name, season in view.seasons.items():
            items |= self._page(addresses.season(name), "season.html", partial(dict, season=season))
        for name in view.bots:
            items |= self._page(addresses.bot(name), "bot.html", partial(bot_values, view, name))
        return items

    def _page(self, address: str, template: str, values: Callable[[], dict[str, object]]) -> dict[str, Item]:
        def make() -> str:
            usual = league_values(self.view) | {"holds": self._holds}
            return render_page(address, template, live=self._is_live, **usual, **values())

        return {address: Item(make)}

    def _catalogue(self) -> bytes:
        nights = self.view.nights.values()
        records = [addresses.record(night.id, name) for night in nights for name in night.records]
        return encode_line(
            Catalogue(
                nights=tuple(night.id for night in nights if night.has_record),
                unfinished=tuple(night.id for night in nights if not night.has_record),
                records=(*records, *self.view.notices),
            )
        )

    def _of_night(self, night: NightView) -> dict[str, Item]:
        items = {addresses.record(night.id, name): _copy_of(path) for name, path in night.records.items()}
        if night.has_record:
            items[addresses.archive(night.id)] = Item(night.zipped, night.newest_record())
        return items | self._page(addresses.night(night.id), "night.html", partial(night_values, night))

    def _of_series(self, night: NightView, series_id: str) -> dict[str, Item]:
        items = {addresses.rulings(night.id, series_id): Item(partial(_rulings, night, series_id))}
        for game in night.published(series_id):
            items |= _game_items(night.id, game, partial(_content, night), partial(_replay, night))
        page = addresses.series(night.id, series_id)
        return items | self._page(page, "series.html", partial(series_values, night, series_id))


def _asset_items() -> dict[str, Item]:
    return {f"assets/{name}": Item(text.encode) for name, text in assets().items()}


def _game_items(
    night_id: str, game: GameSummary, content: Callable[[Path], bytes], read: Callable[[Path], Replay]
) -> dict[str, Item]:
    """Its replay, and the script that feeds the viewer."""
    address = addresses.replay(night_id, game.series, game.game, game.attempt)
    return {
        address: Item(lambda: content(game.replay), game.replay),
        f"{address.removesuffix('.jsonl')}.js": Item(lambda: game_script(read(game.replay)), game.replay),
    }


def _copy_of(path: Path) -> Item:
    return Item(partial(read_bytes, path, MAX_RECORD_SIZE), path)


def _listed(night: NightView, path: Path) -> SealedFile:
    listed = night.listed.get(f"{path.parent.name}/{path.name}")
    try:
        return listed_replay(path, listed.sha256 if listed else None)
    except FindingError as error:
        raise DamagedReplayError(path, error.finding) from error


def _content(night: NightView, path: Path) -> bytes:
    return _listed(night, path).content


def _replay(night: NightView, path: Path) -> Replay:
    return parse_body(_listed(night, path).body)


def _rulings(night: NightView, series_id: str) -> str:
    ruled = night.overrulings.items()
    return rulings_script({Path(name).stem: each for name, each in ruled if each.series.id == series_id})


def match_contents(match: Results) -> dict[str, Item]:
    games = sorted(find_games(match, GameFilter()), key=lambda game: (game.game, game.attempt))
    items = _asset_items() | _match_page("index.html", "match.html", games)
    items |= _match_page("game.html", "game.html", games)
    for batch in dict.fromkeys(game.series for game in games):
        own = [game for game in games if game.series == batch]
        items |= _match_page(addresses.series(_MATCH, batch), "match.html", own)
        items[addresses.rulings(_MATCH, batch)] = Item(partial(rulings_script, {}))
    for game in games:
        items |= _game_items(_MATCH, game, Path.read_bytes, read_replay)
    return items


def _match_page(address: str, template: str, games: Sequence[GameSummary]) -> dict[str, Item]:
    tables: dict[frozenset[str], dict[str, GameSummary]] = {}  # with --against, one for each opponent
    for game in games:
        link = addresses.game(Path(_MATCH, game.series, game.replay.name), game.disputed_move or 0)
        tables.setdefault(frozenset(game.bots), {})[link] = game
    make = partial(render_page, address, template, live=False, tables=[*tables.values()], is_match=True)
    return {address: Item(make)}
