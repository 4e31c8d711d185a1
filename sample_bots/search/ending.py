"""Solves the ending. With no hidden card in the stock, the unseen cards are the opponent's hand."""

from budget import Budget
from sampling import by_cost

from referee.sdk import Move, State

WIN, DRAW, LOSS = 1, 0, -1
POSITIONS_PER_NODE = 2  # a node costs about as much as two moves of a play-out


class OutOfBudgetError(Exception):
    pass


class Solver:
    """Minimax for seat 0. A `naive` opponent is taken always to play its cheapest card."""

    def __init__(self, budget: Budget, share: float, *, naive: bool) -> None:
        self._budget = budget
        self._share = share
        self._naive = naive
        self._known: dict[object, tuple[int, Move]] = {}

    def solve(self, state: State) -> tuple[int, Move]:
        """The outcome, and the move that leads to it. Raises OutOfBudgetError."""
        key = state.hands, state.stock, state.attacker, state.attacks, state.defences, state.defender_takes
        if key not in self._known:
            self._known[key] = self._search(state)
        return self._known[key]

    def _search(self, state: State) -> tuple[int, Move]:
        self._budget.spend(POSITIONS_PER_NODE)
        if self._budget.has_used(self._share):
            raise OutOfBudgetError
        moves = by_cost(state.legal_moves(), state.trump_card.suit)
        wanted = LOSS if state.to_move else WIN
        best = -wanted, moves[0]
        for move in moves[:1] if self._naive and state.to_move else moves:
            after = state.play(move)
            outcome = {0: WIN, 1: LOSS, None: DRAW}[after.winner] if after.is_over else self.solve(after)[0]
            if outcome == wanted:
                return outcome, move
            if outcome == DRAW:
                best = outcome, move
        return best


def best_by_solving(state: State, budget: Budget) -> tuple[Move, str] | None:
    """A move that is sure not to lose, or else one that sets a trap. None if neither is found in time."""
    for naive, share in ((False, 0.6), (True, 0.9)):
        try:
            outcome, move = Solver(budget, share, naive=naive).solve(state)
        except OutOfBudgetError:
            continue
        if outcome != LOSS:
            return move, "hoping for a mistake" if naive else f"a sure {'win' if outcome == WIN else 'draw'}"
    return None
