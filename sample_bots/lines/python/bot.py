"""A Durak bot that always plays its cheapest card."""

import json
import sys


def choose(request):
    """The whole strategy. It must return one of the legal moves."""
    trump = request["trump_card"][1]

    # A move is "take", "stop", or a word and a card, as in "attack 9C".
    def cost(move):
        if " " not in move:
            return 200  # Take or stop: only when no card can be played.
        rank, suit = move.split()[1]
        return "6789TJQKA".index(rank) + (100 if suit == trump else 0)

    return min(request["legal_moves"], key=cost)


print("durak ready", flush=True)
for line in sys.stdin:
    print(choose(json.loads(line)), flush=True)
