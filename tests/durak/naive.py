"""A second implementation of docs/reference/rules.md, to read against it. It shares no code with the first.

Cards are codes such as "9C", and moves are text. `play` is a generator that follows the page step by step:
it yields who is to move and what they may do, is sent the move, and returns each side's place.
"""

from contextlib import suppress

RANKS = "6789TJQKA"


class GameOverError(Exception):
    pass


class NaiveGame:
    def __init__(self, deck, dealer, rules, first_game):
        self.rules, self.count = rules, rules.players
        self.hands = [[] for _ in range(self.count)]
        self.stock = list(deck)
        for number in range(6 * self.count):
            self.hands[(dealer + 1 + number) % self.count].append(self.stock.pop(0))
        self.stock.append(self.stock.pop(0))
        self.trump = self.stock[-1][1]
        self.opener = (dealer + 1) % self.count
        trumps = [
            (RANKS.index(card[0]), seat)
            for seat, hand in enumerate(self.hands)
            for card in hand
            if card[1] == self.trump
        ]
        if first_game and trumps:
            self.opener = min(trumps)[1]
        self.out_at, self.ticks = {}, 0
        self.attacks, self.defences = [], []

    def side(self, seat):
        return seat % 2 if self.rules.teams else seat

    def clockwise(self, first):
        return [
            seat % self.count
            for seat in range(first, first + self.count)
            if seat % self.count not in self.out_at
        ]

    def next_opponent(self, seat):
        return next(other for other in self.clockwise(seat) if self.side(other) != self.side(seat))

    def beats(self, card, attack):
        if self.rules.beats == "any-card":
            return True
        higher = RANKS.index(card[0]) > RANKS.index(attack[0])
        if attack[1] == self.trump:
            return card[1] == self.trump and higher
        return card[1] == self.trump or (
            higher and (card[1] == attack[1] or self.rules.beats == "any-higher")
        )

    def has_room(self):
        return self.rules.attack_limit is None or len(self.attacks) < self.rules.attack_limit

    def go_out(self, seats):
        self.ticks += 1
        self.out_at |= dict.fromkeys(seats, self.ticks)
        if len({self.side(seat) for seat in self.clockwise(0)}) <= 1:
            raise GameOverError

    def lay(self, seat, move, pile):
        pile.append(move[-2:])
        self.hands[seat].remove(move[-2:])
        if self.rules.ending == "first-out" and not self.hands[seat] and not self.stock:
            self.go_out([seat])

    def offer(self, seat):
        """Returns whether the seat added a card."""
        ranks = [card[0] for card in self.attacks + self.defences]
        may = self.has_room() and len(self.attacks) - len(self.defences) < len(self.hands[self.defender])
        move = yield (
            seat,
            {"stop"} | {f"attack {card}" for card in self.hands[seat] if may and card[0] in ranks},
        )
        if move != "stop":
            self.lay(seat, move, self.attacks)
        return move != "stop"

    def attackers(self):
        return [seat for seat in self.clockwise(self.opener) if self.side(seat) != self.side(self.defender)]

    def defend(self):
        """Returns whether all is beaten."""
        while len(self.defences) < len(self.attacks):
            hand, oldest = self.hands[self.defender], self.attacks[len(self.defences)]
            moves = {"take"} | {f"defend {card}" for card in hand if self.beats(card, oldest)}
            heir = self.next_opponent(self.defender)
            fits = self.has_room() and len(self.hands[heir]) > len(self.attacks)
            if self.rules.transfer and not self.defences and fits:
                moves |= {f"transfer {card}" for card in hand if card[0] == oldest[0]}
            move = yield self.defender, moves
            if move == "take":
                return False
            if move.startswith("transfer"):
                self.opener, self.defender = self.defender, heir
                self.lay(self.opener, move, self.attacks)
            else:
                self.lay(self.defender, move, self.defences)
        return True

    def bout(self):
        """Returns whether it was taken."""
        self.defender = self.next_opponent(self.opener)
        move = yield self.opener, {f"attack {card}" for card in self.hands[self.opener]}
        self.lay(self.opener, move, self.attacks)
        while (yield from self.defend()):
            if self.defender in self.out_at:
                return False
            for seat in self.attackers():
                if (yield from self.offer(seat)):
                    break
            else:
                return False
        for seat in self.attackers() if self.rules.pile_on else []:
            while seat not in self.out_at and (yield from self.offer(seat)):
                pass
        return True

    def bouts(self):
        idle = 0
        while idle < 50:
            taken = yield from self.bout()
            if taken:
                self.hands[self.defender] += self.attacks + self.defences
            self.attacks, self.defences, stock_before = [], [], len(self.stock)
            for seat in sorted(self.clockwise(self.opener), key=lambda seat: seat == self.defender):
                while self.stock and len(self.hands[seat]) < 6:
                    self.hands[seat].append(self.stock.pop(0))
            idle = idle + 1 if taken and len(self.stock) == stock_before else 0
            self.go_out([seat for seat in self.clockwise(0) if not self.hands[seat]])
            if taken:
                self.opener = self.next_opponent(self.defender)
            elif self.defender in self.out_at and self.rules.teams:
                self.opener = (self.defender + 2) % 4
            else:
                self.opener = self.clockwise(self.defender)[0]

    def play(self):
        with suppress(GameOverError):
            yield from self.bouts()
        seats, sides = range(self.count), {self.side(seat) for seat in range(self.count)}
        done = {
            side: max(self.out_at.get(seat, 10**6) for seat in seats if self.side(seat) == side)
            for side in sides
        }
        return tuple(1 + sum(when < done[side] for when in done.values()) for side in sorted(sides))
