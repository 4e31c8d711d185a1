// A step (see steps.py) in words, and the list of them all.
"use strict";

const ROWS_AT_A_TIME = 16;

// Where room is short, a name loses first what it has in common with another, so that the two still differ.
function nameElement({ names }, seat) {
  const letters = [...names[seat]];
  const shared = names.map((other) => letters.findIndex((letter, index) => letter !== [...other][index]));
  const split = Math.max(...shared) > 6 ? Math.max(...shared) - 2 : 0;
  const parts = [letters.slice(0, split), letters.slice(split)].map((part) => element("span", "", part.join("")));
  return Object.assign(element("bdi", "name", ...parts), { title: names[seat] });
}

const isForfeit = (step) => step.marks?.some((mark) => mark.kind === "forfeit");
const isMistake = (step) => step.marks?.some((mark) => mark.kind === "mistake");

// Where play goes on after a forfeit, its step has two halves: the "forfeit", and the referee's "stand-in".
function sentence(game, step, sight, half) {
  const { tried, card: refused, bank, note } = sight.privatePart(step);
  const cardName = (card) => card && element("span", `card-name ${colourOf(card)}`, nameOf(card));
  const aside = (className, words) => words && element("span", className, words);
  const marks = (kind) => (step.marks ?? []).map((mark) => mark.kind === kind && aside(`mark ${kind}`, mark.words));
  const forfeit = half === "stand-in" ? [] : [tried, cardName(refused), ...marks("forfeit")];
  const move = half === "forfeit" ? [] : [
    step.says,
    cardName(step.card),
    ...marks("mistake"),
    step.byReferee && aside("then", "played for it by the referee"),
    aside("then", step.then),
    aside("then", bank && `${bank} left in its bank`),
    aside("note", note),
  ];
  const parts = ["seat" in step && nameElement(game, step.seat), ...forfeit, ...move];
  return element("span", `seat-${game.sides[step.seat]}`, ...parts.filter(Boolean).flatMap((part) => [part, " "]));
}

class MoveList {
  constructor(root, game, output, onPick) {
    this.output = output;
    this.root = root;
    this.game = game;
    this.onPick = onPick;
    this.rows = [];
  }

  // A slow phone would not answer for a second if the whole list were made at once.
  grow() {
    for (const step of this.game.steps.slice(this.rows.length, this.rows.length + ROWS_AT_A_TIME)) this.add(step);
    this.point(this.current, this.sight);
    this.root.ariaBusy = this.rows.length < this.game.steps.length;
    if (this.rows.length < this.game.steps.length) setTimeout(() => this.grow());
  }

  add(step) {
    const number = this.rows.length;
    const row = element("a");
    row.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.onPick(number);
    });
    if (step.bout || !number) this.root.append(element("li", "bout", number ? `Bout ${step.bout}` : "Deal"));
    this.root.append(element("li", "", row));
    this.rows.push(row);
  }

  point(current, sight) {
    Object.assign(this, { current, sight });
    this.rows.forEach((row, number) => {
      this.fill(row, number, sight, sight.seat !== null && number > current);
      row.ariaCurrent = number === current ? "step" : null;
    });
    if (!this.rows[current]) return;
    // A row that can be seen stays where it is, or the second click of two would land on another.
    const { offsetTop, offsetHeight } = this.rows[current];
    const { scrollTop, clientHeight } = this.root;
    const isInSight = offsetTop + offsetHeight > scrollTop + 2 && offsetTop < scrollTop + clientHeight - 2;
    const isWhole = offsetTop >= scrollTop && offsetTop + offsetHeight <= scrollTop + clientHeight;
    if (!(this.rows[current].matches(":hover") ? isInSight : isWhole)) this.root.scrollTop = offsetTop - clientHeight / 2;
  }

  // A seat could not know the moves that were still to come.
  fill(row, number, sight, isUnknown) {
    const shown = `${sight.seat} ${isUnknown}`;
    if (row.dataset.shown === shown) return;
    const step = this.game.steps[number];
    const cells = isUnknown
      ? [element("span", "then", "still to come")]
      : [sentence(this.game, step, sight), element("span", "time", sight.privatePart(step).time ?? "")];
    const printed = !isUnknown && this.output?.[number];
    if (printed) cells[0].append(element("span", "printed", printed.trim().split("\n", 1)[0].slice(0, 200)));
    row.replaceChildren(element("span", "number", number || ""), ...cells);
    row.dataset.shown = shown;
    row.className = !isUnknown && isForfeit(step) ? "disputed" : "";
    row.href = placeAddress(number, sight.seat);
  }
}
