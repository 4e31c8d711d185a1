"""The site of a match: a league's viewer and styles, behind one list of games."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from referee.league.results.games import GameFilter, GameSummary, find_games
from referee.league.results.source import Results
from referee.replay.reading import read_replay
from referee.web.site import addresses
from referee.web.site.contents import Item, asset_items, game_items
from referee.web.site.pages import render_page
from referee.web.viewer import rulings_script

_NIGHT = "match"  # in addresses, where a league has a night's name


def match_contents(match: Results) -> dict[str, Item]:
    games = sorted(find_games(match, GameFilter()), key=lambda game: (game.game, game.attempt))
    items = asset_items() | _page("index.html", "match.html", games) | _page("game.html", "game.html", games)
    for batch in dict.fromkeys(game.series for game in games):
        own = [game for game in games if game.series == batch]
        items |= _page(addresses.series(_NIGHT, batch), "match.html", own)
        items[addresses.rulings(_NIGHT, batch)] = Item(partial(rulings_script, {}))
    for game in games:
        items |= game_items(_NIGHT, game, Path.read_bytes, read_replay)
    return items


def _page(address: str, template: str, games: Sequence[GameSummary]) -> dict[str, Item]:
    links = [
        addresses.game(Path(_NIGHT, game.series, game.replay.name), game.disputed_move or 0) for game in games
    ]
    make = partial(render_page, address, template, live=False, games=games, links=links, is_match=True)
    return {address: Item(make)}
