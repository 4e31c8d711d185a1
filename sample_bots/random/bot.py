"""Plays any legal move."""

from random import Random

from referee.sdk import Move, Request, serve


def choose(request: Request) -> Move:
    # The request's seed is the only randomness, so a disputed game can be run again.
    return Random(request.seed).choice(request.legal_moves)


if __name__ == "__main__":
    serve(choose, protocol="lines")
