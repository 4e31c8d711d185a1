"""A Durak bot that always plays its cheapest card."""

from referee.sdk import Move, Request, serve


def choose(request: Request) -> Move:
    """The whole strategy. It must return one of the legal moves."""

    def cost(move: Move) -> tuple[int, ...]:
        if move.card is None:  # Take or stop: only when no card can be played.
            return (2,)
        return (move.card.suit == request.view.trump, move.card.rank, move.card.suit)

    return min(request.legal_moves, key=cost)


if __name__ == "__main__":
    serve(choose)
