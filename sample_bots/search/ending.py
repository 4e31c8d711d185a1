"""Solves the ending. With two seats left and no hidden stock, the unseen cards are the opponent's."""

from budget import Budget
from sampling import by_cost

from referee.sdk import Move, State

WIN, DRAW, LOSS = 1, 0, -1
POSITIONS_PER_NODE = 2  # a node costs about as much as two moves of a play-out
LONGEST_LINE = 200  # in moves; with transfer, the same cards can go round and round


class OutOfBudgetError(Exception):
    pass


class Solver:
    """Minimax for seat 0. A `naive` opponent is taken always to play its cheapest card."""

    def __init__(self, budget: Budget, share: float, *, naive: bool) -> None:
        self._budget = budget
        self._share = share
        self._naive = naive
        self._known: dict[object, tuple[int, Move]] = {}

    def solve(self, state: State, depth: int = 0) -> tuple[int, Move]:
        """The outcome, and the move that leads to it. Raises OutOfBudgetError."""
        key = state.hands, state.stock, state.attacker, state.attacks, state.defences, state.defender_takes
        if key not in self._known:
            if state.rules.transfer:  # a line that comes back to this position has gained nothing
                self._known[key] = DRAW, state.legal_moves()[0]
            self._known[key] = self._search(state, depth)
        return self._known[key]

    def _search(self, state: State, depth: int) -> tuple[int, Move]:
        self._budget.spend(POSITIONS_PER_NODE)
        if self._budget.has_used(self._share) or depth > LONGEST_LINE:
            raise OutOfBudgetError
        moves = by_cost(state.legal_moves(), state.trump_card.suit)
        wanted = LOSS if state.to_move else WIN
        best = -wanted, moves[0]
        for move in moves[:1] if self._naive and state.to_move else moves:
            after = state.play(move)
            outcome = self._end(after) if after.is_over else self.solve(after, depth + 1)[0]
            if outcome == wanted:
                return outcome, move
            if outcome == DRAW:
                best = outcome, move
        return best

    @staticmethod
    def _end(state: State) -> int:
        """Against the one opponent that was left."""
        own, *others = state.places
        return WIN if own < max(others) else LOSS if own > max(others) else DRAW


def best_by_solving(state: State, budget: Budget) -> tuple[Move, str] | None:
    """A move that does not lose, or else one that sets a trap. None if the budget finds neither."""
    for naive, share in ((False, 0.6), (True, 0.9)):
        try:
            outcome, move = Solver(budget, share, naive=naive).solve(state)
        except OutOfBudgetError:
            continue
        if outcome != LOSS:
            return move, "hoping for a mistake" if naive else "a sure win" if outcome == WIN else "a draw"
    return None
