"""Makes the lines of a replay."""

from datetime import UTC, datetime

from referee.durak import cut_for_dealer, deal, shuffled_deck
from referee.replay.codec import encode_line
from referee.replay.lines import Conditions, Entrant, Header, Host, Replay
from referee.scoring.seeds import Seeds
from referee.scoring.series import Run, Series


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def next_header(
    run: Run,
    bots: tuple[Entrant, Entrant],
    conditions: Conditions,
    seeds: Seeds,
    night: str | None,
    host: Host,
) -> Header:
    """Cut if need be, shuffle, and say who opens the next game of `run`."""
    game = run.next_game()
    assert game is not None
    dealer = game.dealer
    if dealer is None:
        assert seeds.cut is not None
        dealer = cut_for_dealer(bytes.fromhex(seeds.cut))
    deck = shuffled_deck(bytes.fromhex(seeds.deal))
    return Header(
        night=night,
        series=run.id,
        game=game.number,
        attempt=game.attempt,
        bots=bots,
        points=run.points if isinstance(run, Series) else None,
        score=run.score if isinstance(run, Series) else (0, 0),
        dealer=dealer,
        opener=deal(deck, dealer, first_game=game.dealer is None).attacker,
        deck=deck,
        seeds=seeds,
        rules=conditions.rules,
        clock=conditions.clock,
        limits=conditions.limits,
        host=host,
        started=now(),
    )


def encode_body(replay: Replay) -> bytes:
    """A replay's file without its seal."""
    return b"".join(map(encode_line, (replay.header, *replay.moves, replay.result)))
