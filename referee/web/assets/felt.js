// Lays the 36 cards out on the felt. It is told where each card is, and knows no rule.
"use strict";

const CARD_HEIGHT = 1.4; // lengths here are in widths of a card
const CORNER_WIDTH = 0.28;

// See Position in storyboard.py.
function positionOf(step) {
  const [hands, known, attacks, defences, stockSize, attacker, toMove, playable] = step.position;
  return {
    hands: hands.map(cardsIn),
    known: known.map(cardsIn),
    attacks: cardsIn(attacks),
    defences: cardsIn(defences),
    playable: cardsIn(playable),
    stockSize,
    attacker,
    toMove,
  };
}

class Felt {
  constructor(root, game) {
    this.root = root;
    this.game = game;
    this.deck = cardsIn(game.deck);
    this.cards = new Map(this.deck.map((card) => [card, cardElement(card)]));
    root.append(...this.cards.values());
  }

  // `seenBy` is the seat whose view is shown, or null for both hands.
  draw(step, seenBy) {
    this.measure();
    const position = positionOf(step);
    const near = seenBy ?? 0;
    const places = new Map([
      ...this.hand(position, near, true, false),
      ...this.hand(position, 1 - near, false, seenBy !== null),
      ...this.bout(position),
    ]);
    const rest = this.deck.filter((card) => !places.has(card));
    const piles = this.piles(rest, position.stockSize);
    for (const [card, place] of [...places, ...piles]) this.put(card, place, step);
    for (const seat of [0, 1]) this.label(seat, seat === near, position, step);
  }

  measure() {
    const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
    const { clientWidth, clientHeight } = this.root;
    const margin = 2.9 * rem; // room for a name
    this.unit = Math.min(clientWidth / 5.8, (clientHeight - 2 * margin) / 5.1);
    this.width = clientWidth / this.unit;
    this.height = clientHeight / this.unit;
    this.margin = margin / this.unit;
    this.root.style.setProperty("--card", `${this.unit}px`);
  }

  hand(position, seat, isNear, isHidden) {
    const known = position.known[seat];
    const held = position.hands[seat];
    // Hidden cards lie in the order of the deck, so that their places do not give their ranks away.
    const cards = isHidden
      ? [...known, ...this.deck.filter((card) => held.includes(card) && !known.includes(card))]
      : held;
    const room = this.width - 1.5;
    const rows = Math.ceil((cards.length - 1) * CORNER_WIDTH / room) || 1;
    const perRow = Math.ceil(cards.length / rows);
    const gap = Math.min(0.73, room / Math.max(perRow - 1, 1));
    const edge = this.margin + CARD_HEIGHT / 2;
    const top = isNear ? this.height - edge - (rows - 1) * 0.25 : edge;
    return cards.map((card, index) => {
      const across = ((index % perRow) - (perRow - 1) / 2) * gap;
      const lift = !isHidden && position.playable.includes(card) ? 0.12 : 0;
      return [card, {
        x: this.width / 2 + across,
        y: top + Math.floor(index / perRow) * 0.5 + (isNear ? -lift : lift),
        layer: 100 + index,
        down: isHidden && !known.includes(card),
        where: `${this.game.names[seat]}'s hand`,
      }];
    });
  }

  bout({ attacks, defences }) {
    const room = this.width - 2.9;
    const pitch = 1.45;
    const rows = attacks.length * pitch * 0.6 > room ? 2 : 1;
    const perRow = Math.ceil(attacks.length / rows);
    const scale = Math.min(rows > 1 ? 0.58 : 1, room / (perRow * pitch));
    const place = (card, index, onTop) => [card, {
      x: this.width / 2 + 0.1 + ((index % perRow - (perRow - 1) / 2) * pitch + (onTop ? 0.16 : -0.16)) * scale,
      y: this.height / 2 + ((Math.floor(index / perRow) - (rows - 1) / 2) * 1.7 + (onTop ? 0.09 : -0.09)) * scale,
      turn: onTop ? 5 : -2,
      scale,
      layer: 50 + 2 * index + Number(onTop),
      where: "the table",
    }];
    return [...attacks.map((card, i) => place(card, i, false)), ...defences.map((card, i) => place(card, i, true))];
  }

  // The cards that are in no hand and not on the table: the end of the deck is the stock, the rest are discards.
  piles(rest, stockSize) {
    const { trumpCard } = this.game;
    const others = rest.filter((card) => card !== trumpCard);
    const stock = stockSize ? [trumpCard, ...others.slice(others.length - stockSize + 1).reverse()] : [];
    const discards = rest.filter((card) => !stock.includes(card));
    const scale = this.width < 7 ? 0.72 : 0.9;
    const inset = Math.min(this.width * 0.125, 1.3);
    const y = this.height / 2;
    const [symbol, suit] = SUITS[trumpCard[1]];
    this.caption("stock", stockSize ? `${symbol} stock ${stockSize}` : `${symbol} ${suit}`, inset, y + 0.75 * scale);
    this.caption("discards", discards.length ? `${discards.length} out` : "", this.width - inset + 0.1, y + 0.85 * scale);
    const inStock = (card, index) => [card, index
      ? { x: inset - index * 0.003, y: y + 0.2 * scale - index * 0.004, turn: 90, scale, layer: index, down: true }
      : { x: inset, y: y - 0.2 * scale, scale, layer: 0, where: "the stock" }];
    const discarded = (card) => {
      const layer = this.deck.indexOf(card);
      return [card, { x: this.width - inset + 0.1, y, turn: ((layer * 7) % 25) - 12, scale, layer, down: true }];
    };
    return [...stock.map(inStock), ...discards.map(discarded)];
  }

  put(card, { x, y, turn = 0, scale = 1, layer, down = false, where }, step) {
    const shown = this.cards.get(card);
    shown.style.transform = `translate(${x * this.unit}px, ${y * this.unit}px) rotate(${turn}deg) scale(${scale})`;
    shown.style.zIndex = layer;
    shown.classList.toggle("down", down);
    shown.classList.toggle("stacked", !where);
    shown.classList.toggle("trump", card[1] === this.game.trumpCard[1]);
    shown.classList.toggle("played", card === step.card && !down);
    shown.classList.toggle("disputed", card === step.card && !down && Boolean(step.disputed));
    shown.setAttribute("aria-hidden", !where);
    shown.setAttribute("aria-label", where ? `${down ? "A card" : nameOf(card)} in ${where}` : "");
  }

  caption(id, text, x, y) {
    const label = byId(id);
    label.textContent = text;
    label.style.transform = `translate(calc(${x * this.unit}px - 50%), ${y * this.unit}px)`;
  }

  label(seat, isNear, position, step) {
    const plate = this.root.querySelector(`.plate.seat-${seat}`);
    const isLast = step === this.game.steps.at(-1);
    const hasWon = isLast && this.game.winner === seat;
    const role = seat === position.attacker ? "attacks" : "defends";
    const count = position.hands[seat].length;
    const held = `${count} ${count === 1 ? "card" : "cards"}`;
    plate.querySelector(".role").textContent = hasWon ? "wins" : isLast ? held : `${role} · ${held}`;
    plate.classList.toggle("near", isNear);
    plate.classList.toggle("far", !isNear);
    plate.classList.toggle("winner", hasWon);
    plate.classList.toggle("to-move", !isLast && seat === position.toMove);
  }
}
