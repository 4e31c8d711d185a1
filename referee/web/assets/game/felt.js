// Lays the 36 cards out on the felt. It is told where each card is, and knows no rule.
// The style sheet arranges the felt's zones for the screen, and the cards are made to fit into those.
"use strict";

const HIDDEN_CARD = "??";
const ROLES = { A: "attacks", M: "may add", D: "defends", T: "takes", W: "waits", O: "out" };
const CARD_HEIGHT = 1.4; // in widths of a card, as are the corners
const CORNERS = { full: [0.28, 0.5], small: [0.46, 0.8] }; // what must stay in sight of a covered card
const LEAST_FULL_WIDTH = 54; // in pixels. A narrower card shows only its corner, enlarged
const LIFT = 0.1;

// See Position in steps.py.
function positionOf(step) {
  const [hands, known, attacks, defences, stockSize, discarded, roles, toMove, playable] = step.position;
  return {
    hands: hands.map(cardsIn),
    known: known.map(cardsIn),
    attacks: cardsIn(attacks),
    defences: cardsIn(defences),
    playable: cardsIn(playable),
    stockSize,
    discarded,
    roles,
    toMove,
  };
}

// The number of rows that lets `count` cards be widest, with that width. `widthIn` is given rows and columns.
function bestRows(count, widthIn) {
  const choices = [1, 2, 3, 4].map((rows) => ({ rows, perRow: Math.ceil(count / rows) }));
  for (const choice of choices) choice.width = widthIn(choice.rows, choice.perRow);
  return choices.reduce((best, choice) => (choice.width > best.width ? choice : best));
}

class Felt {
  constructor(root, game, near) {
    this.root = root;
    this.near = near;
    this.game = game;
    this.discards = cardsIn(game.discards);
    this.cards = new Map(); // by code, or for a hidden card by where it lies. No element knows more than it shows
    this.seats = game.names.map((name, seat) => {
      const plate = element("p", "plate", nameElement(game, seat), element("span", "role"));
      return element("div", `seat seat-${game.sides[seat]}`, plate, element("div", "hand"));
    });
    root.dataset.seats = this.seats.length;
    root.append(...this.seats);
  }

  // `half` is as in `sentence`.
  draw(number, half, sight, verdict) {
    const step = this.game.steps[number];
    const position = positionOf(half === "forfeit" ? this.game.steps[number - 1] : step);
    const isLast = number === this.game.steps.length - 1 && half !== "forfeit";
    this.seats.forEach((_, seat) => this.label(seat, number, isLast, position, sight, verdict));
    this.describePiles(position);
    this.frame = this.root.getBoundingClientRect();
    this.widest = Math.min(this.frame.width / 5, this.frame.height / 4.7);
    const places = new Map([
      ...this.seats.flatMap((_, seat) => this.hand(position, seat, sight.sees(seat))),
      ...this.bout(position),
      ...this.piles(position),
    ]);
    this.shareOut(places);
    const [played, refused] = [half !== "forfeit" && step.card, half !== "stand-in" && sight.privatePart(step).card];
    for (const [key, place] of places) this.put(key, place, key === played, key === refused);
  }

  zone(part) {
    const { left, top, width, height } = part.getBoundingClientRect();
    return { x: left - this.frame.left + width / 2, y: top - this.frame.top + height / 2, width, height };
  }

  hand(position, seat, isSeen) {
    const held = position.hands[seat];
    const cards = isSeen ? held : held.map((_, index) => position.known[seat][index] ?? HIDDEN_CARD);
    const zone = this.zone(this.seats[seat].querySelector(".hand"));
    const fit = ([across, corner], most, down = corner + LIFT) => ({ // a raised card must not cover the row above
      down,
      ...bestRows(cards.length, (rows, perRow) =>
        Math.min(most, zone.width / (1 + (perRow - 1) * across), zone.height / (CARD_HEIGHT + LIFT + (rows - 1) * down))),
    });
    const full = fit(CORNERS.full, this.widest);
    const { rows, perRow, width, down } =
      full.width >= LEAST_FULL_WIDTH ? full : fit(CORNERS.small, Math.min(this.widest, LEAST_FULL_WIDTH - 1));
    const gap = Math.min(0.73 * width, (zone.width - width) / Math.max(perRow - 1, 1));
    return cards.map((card, index) => {
      const lift = isSeen && position.playable.includes(card) ? LIFT : 0;
      return [card === HIDDEN_CARD ? `hand ${seat} ${index}` : card, {
        x: zone.x + ((index % perRow) - (perRow - 1) / 2) * gap,
        y: zone.y + ((Math.floor(index / perRow) - (rows - 1) / 2) * down + LIFT / 2 - lift) * width,
        width,
        layer: 100 + index,
        isDown: card === HIDDEN_CARD,
        where: `${this.game.names[seat]}'s hand`,
      }];
    });
  }

  bout({ attacks, defences }) {
    const zone = this.zone(byId("bout"));
    const [across, down] = [1.6, 1.7]; // the room for a pair
    const { rows, perRow, width } = bestRows(attacks.length, (rows, perRow) =>
      Math.min(this.widest, zone.width / (perRow * across), zone.height / (rows * down)));
    const place = (side) => (card, index) => [card, {
      x: zone.x + (((index % perRow) - (perRow - 1) / 2) * across + side * 0.23) * width,
      y: zone.y + ((Math.floor(index / perRow) - (rows - 1) / 2) * down + side * 0.09) * width,
      turn: side * 2,
      width,
      layer: 50 + 2 * index + side,
      where: "the table",
      isUnbeaten: index >= defences.length,
    }];
    return [...attacks.map(place(-1)), ...defences.map(place(1))];
  }

  piles({ stockSize, discarded }) {
    const [stock, discards] = ["stock", "discards"].map((id) => this.zone(byId(id).firstElementChild));
    const width = Math.min(0.9 * this.widest, stock.width / CARD_HEIGHT, stock.height / 1.85);
    const inStock = (_, layer) => layer
      ? [`stock ${layer}`, { x: stock.x, y: stock.y + (0.42 - layer * 0.003) * width, turn: 90, width, layer, isDown: true }]
      : [this.game.trumpCard, { x: stock.x, y: stock.y - 0.22 * width, width, layer, where: "the stock" }];
    const thrown = (card, layer) => [card, { ...discards, turn: ((layer * 7) % 25) - 12, width, layer, isDown: true }];
    return [...Array.from({ length: stockSize }, inStock), ...this.discards.slice(0, discarded).map(thrown)];
  }

  // A card that is turned up takes over the element of one that is no longer hidden, and so flies from there.
  shareOut(places) {
    const spare = [...this.cards].filter(([key]) => !places.has(key));
    for (const [key] of spare) this.cards.delete(key);
    for (const key of places.keys()) {
      if (!this.cards.has(key)) this.cards.set(key, spare.pop()?.[1] ?? this.root.appendChild(element("div")));
    }
  }

  put(key, { x, y, width, turn = 0, layer, isDown, where, isUnbeaten }, isPlayed, isRefused) {
    const shown = this.cards.get(key);
    const card = isDown ? "" : key;
    const isSmall = width < LEAST_FULL_WIDTH;
    if (shown.dataset.face !== card + isSmall) shown.replaceChildren(card && faceOf(card, isSmall));
    shown.dataset.face = card + isSmall;
    const classes = {
      down: isDown,
      red: card && colourOf(card) === "red",
      trump: card[1] === this.game.trumpCard[1],
      stacked: !where,
      unbeaten: isUnbeaten,
      played: card && isPlayed,
      disputed: card && isRefused,
    };
    shown.className = ["card", ...Object.keys(classes).filter((name) => classes[name])].join(" ");
    shown.style.setProperty("--card", `${width}px`);
    shown.style.transform = `translate(${x}px, ${y}px) rotate(${turn}deg)`;
    shown.style.zIndex = layer;
    shown.setAttribute("role", "img");
    shown.setAttribute("aria-hidden", !where);
    shown.setAttribute("aria-label", where ? `${card ? nameOf(card) : "A card"} in ${where}` : "");
  }

  describePiles({ stockSize, discarded }) {
    const [symbol, suit] = SUITS[this.game.trumpCard[1]];
    byId("stock").lastElementChild.textContent = stockSize ? `${symbol} stock ${stockSize}` : `${symbol} ${suit}`;
    byId("discards").lastElementChild.textContent = `${discarded} gone`;
    byId("discarded").replaceChildren(...Object.entries(SUITS).map(([letter, [sign]]) => {
      const gone = [..."6789TJQKA"].filter((rank) => this.discards.slice(0, discarded).includes(rank + letter));
      return element("p", colourOf(`6${letter}`), `${sign} ${gone.map(rankOf).join(" ") || "–"}`);
    }));
  }

  label(seat, number, isLast, { hands, roles, toMove }, sight, verdict) {
    const { steps, sides } = this.game;
    const near = sight.seat ?? this.near;
    const hasFinished = isLast || sides.every((side, each) => side !== sides[seat] || roles[each] === "O");
    const isPlayedFor = !isLast && steps.some((step, n) => n <= number && step.seat === seat && step.byReferee);
    const count = hands[seat].length;
    const words = [
      seat !== near && sides[seat] === sides[near] && "partner",
      !isLast && ROLES[roles[seat]],
      hasFinished ? verdict.outcomes[sides[seat]] : isPlayedFor && "forfeited",
      count > 0 && !isPlayedFor && `${count} ${count === 1 ? "card" : "cards"}`,
    ];
    this.seats[seat].dataset.place = (seat - near + sides.length) % sides.length;
    const plate = this.seats[seat].querySelector(".plate");
    plate.querySelector(".role").textContent = words.filter(Boolean).join(" · ");
    plate.dataset.role = isLast ? "" : roles[seat];
    plate.classList.toggle("winner", hasFinished && verdict.winner === sides[seat]);
    plate.classList.toggle("to-move", !isLast && seat === toMove);
  }
}
