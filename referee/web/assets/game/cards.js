// The faces of the cards. A card is its code, such as "TH".
"use strict";

const SUITS = { C: ["♣", "clubs"], D: ["♦", "diamonds"], H: ["♥", "hearts"], S: ["♠", "spades"] };

// Where the pips lie on a face of 100 by 140: the rows of the two outer columns, then of the middle one.
const PIPS = {
  6: [[40, 70, 100], []],
  7: [[40, 70, 100], [55]],
  8: [[40, 70, 100], [55, 85]],
  9: [[37, 59, 81, 103], [70]],
  T: [[37, 59, 81, 103], [48, 92]],
};

const cardsIn = (codes) => codes.match(/../g) ?? [];
const rankOf = (card) => card[0].replace("T", "10");
const colourOf = (card) => ("DH".includes(card[1]) ? "red" : "black");
const nameOf = (card) => rankOf(card) + SUITS[card[1]][0];

function pip(card, x, y, size, upsideDown = false) {
  return shape("use", {
    href: `#suit-${card[1]}`,
    x: x - size / 2,
    y: y - size / 2,
    width: size,
    height: size,
    transform: `rotate(${upsideDown ? 180 : 0} ${x} ${y})`,
  });
}

function corner(card, className, transform) {
  const narrowed = card[0] === "T" ? { textLength: 23, lengthAdjust: "spacingAndGlyphs" } : {};
  const rank = shape("text", { x: 14, y: 24, "font-size": 24, ...narrowed }, rankOf(card));
  return shape("g", { class: className, transform }, rank, pip(card, 14, 38, 17));
}

function centre(card) {
  if (card[0] === "A") return [pip(card, 50, 70, 46)];
  if (card[0] in PIPS) {
    const [outer, middle] = PIPS[card[0]];
    const places = [...outer.flatMap((y) => [[36, y], [64, y]]), ...middle.map((y) => [50, y])];
    return places.map(([x, y]) => pip(card, x, y, 17, y > 70));
  }
  return [
    shape("rect", { class: "frame", x: 27, y: 22, width: 46, height: 96, rx: 4 }),
    shape("use", { class: "crown", href: `#court-${card[0]}`, x: 32, y: 29, width: 36, height: 22 }),
    shape("text", { class: "monogram", x: 50, y: 82, "font-size": 33 }, card[0]),
    pip(card, 50, 103, 18),
  ];
}

function faceOf(card, isSmall) {
  const parts = isSmall
    ? [corner(card, "corner", "scale(1.65)")]
    : [corner(card, "corner", "scale(1)"), corner(card, "", "rotate(180 50 70)"), ...centre(card)];
  return shape("svg", { viewBox: "0 0 100 140", "aria-hidden": true }, ...parts);
}
