"""The site of a match: a league's viewer and styles, behind one list of games."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from referee.league.results.games import GameFilter, GameSummary, find_games
from referee.league.results.matches import MatchFolder
from referee.replay.reading import read_replay
from referee.web import viewer
from referee.web.rendering import assets, render
from referee.web.site import addresses
from referee.web.site.contents import Item
from referee.web.site.pages import content_policy

_NIGHT = "match"  # in addresses, where a league has a night's name


def match_contents(match: MatchFolder) -> Iterator[tuple[str, Item]]:
    games = sorted(find_games(match, GameFilter()), key=lambda game: (game.game, game.attempt))
    yield "index.html", Item(partial(_page, "match.html", 0, games))
    yield "game.html", Item(partial(_page, "game.html", 0, games))
    yield from ((f"assets/{name}", Item(text.encode)) for name, text in assets().items())
    for batch in dict.fromkeys(game.series for game in games):
        own = [game for game in games if game.series == batch]
        yield addresses.series(_NIGHT, batch), Item(partial(_page, "match.html", 3, own))
        yield f"nights/{_NIGHT}/{batch}/rulings.js", Item(partial(viewer.rulings_script, {}))
    for game in games:
        address = addresses.replay(_NIGHT, game.series, game.game, game.attempt)
        yield address, Item(game.replay.read_bytes, game.replay)
        yield f"{address.removesuffix('.jsonl')}.js", Item(partial(_script, game.replay), game.replay)


def _page(template: str, depth: int, games: Sequence[GameSummary]) -> str:
    links = [
        addresses.game(Path(_NIGHT, game.series, game.replay.name), game.disputed_move or 0) for game in games
    ]
    policy = content_policy(live=False)
    return render(
        template,
        root="../" * depth,
        live=False,
        policy=policy,
        games=games,
        links=links,
        is_match=True,
    )


def _script(replay: Path) -> str:
    return viewer.game_script(read_replay(replay))
