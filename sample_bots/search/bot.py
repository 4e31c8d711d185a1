"""The strong sample: it samples the hidden cards and plays them out, and solves the ending."""

import gc
from random import Random

from budget import Budget
from ending import best_by_solving
from sampling import best_by_sampling, hides_nothing

from referee.sdk import Move, Request, serve


def choose(request: Request) -> Move | tuple[Move, str]:
    if len(request.legal_moves) == 1:
        return request.legal_moves[0]
    budget = Budget(request)
    if hides_nothing(request.view):
        position = request.view.guess(Random(request.seed))
        if solved := best_by_solving(position, budget):
            return solved
    return best_by_sampling(request, budget)


if __name__ == "__main__":
    gc.disable()  # it makes no cycles, and a search for some could outlast a short move time
    serve(choose, protocol="lines")
