"""Makes the lines of a replay."""

from datetime import UTC, datetime

from referee.durak import Rules, deal, shuffled_deck
from referee.replay.codec import encode_line
from referee.replay.formats import as_stored, with_format
from referee.replay.lines import Conditions, Entrant, Header, Host, Replay
from referee.scoring.seeds import Seeds
from referee.scoring.series import Point, Run, Series


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def seated(sides: tuple[Entrant, ...], rules: Rules) -> tuple[Entrant, ...]:
    """By seat: in teams, an entrant has two."""
    return sides * (rules.players // rules.sides)


def next_header(
    run: Run,
    bots: tuple[Entrant, ...],
    conditions: Conditions,
    seeds: Seeds,
    night: str | None,
    host: Host,
) -> Header:
    """Cut if need be, shuffle, and say who opens the next game of `run`. `bots` are by side."""
    game = run.next_game()
    assert game is not None
    dealer = seeds.cut_dealer() if game.dealer is None else game.dealer
    deck = shuffled_deck(bytes.fromhex(seeds.deal))
    header = Header(
        night=night,
        series=run.id,
        game=game.number,
        attempt=game.attempt,
        bots=seated(bots, conditions.rules),
        points=run.points if isinstance(run, Series) else None,
        point=run.point if isinstance(run, Series) else Point.FIRST_OUT,
        score=run.score if isinstance(run, Series) else (0,) * len(bots),
        dealer=dealer,
        opener=deal(deck, dealer, conditions.rules, first_game=game.dealer is None).attacker,
        deck=deck,
        seeds=seeds,
        rules=conditions.rules,
        clock=conditions.clock,
        limits=conditions.limits,
        host=host,
        started=now(),
    )
    return with_format(header)


def encode_header(header: Header) -> bytes:
    return encode_line(as_stored(header))


def encode_body(replay: Replay) -> bytes:
    """A replay's file without its seal."""
    return encode_header(replay.header) + b"".join(map(encode_line, (*replay.moves, replay.result)))
