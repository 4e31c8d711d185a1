"""Plays its cheapest card, and takes or stops only when it has none to play."""

from referee.sdk import Move, Request, serve


def choose(request: Request) -> Move:
    with_card = [(move.card, move) for move in request.legal_moves if move.card]
    if not with_card:
        return request.legal_moves[0]
    # Cards sort by rank, then suit. A trump that can both defend and transfer defends, as that comes first.
    return min(with_card, key=lambda pair: (pair[0].suit == request.view.trump, pair[0]))[1]


if __name__ == "__main__":
    serve(choose, protocol="lines")
