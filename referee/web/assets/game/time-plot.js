// The time that each move was charged, on a logarithmic scale, since one slow move would flatten all the rest.
"use strict";

function powerOfTenLabel(power) {
  const unit = Math.min(Math.floor(power / 3), 2);
  return `${10 ** (power - 3 * unit)} ${["µs", "ms", "s"][unit]}`;
}

class TimePlot {
  constructor(root, game, onPick) {
    this.root = root;
    this.game = game;
    root.addEventListener("click", (event) => {
      const x = event.clientX - root.getBoundingClientRect().left;
      onPick(Math.round((x - this.left) / this.stride));
    });
  }

  layOut(sight) {
    const timed = this.game.steps
      .map((step, number) => ({ ...step, us: sight.privatePart(step).us, number }))
      .filter((step) => step.us !== undefined);
    this.root.parentElement.hidden = !timed.length;
    if (!timed.length) return;
    const { width, height } = this.root.getBoundingClientRect();
    const em = parseFloat(getComputedStyle(this.root).fontSize);
    const power = (us) => Math.log10(Math.max(us, 1));
    const powers = timed.map((step) => power(step.us));
    const low = Math.floor(Math.min(...powers));
    const high = Math.max(low + 1, Math.ceil(Math.max(...powers)));
    this.left = 4.5 * em;
    this.stride = (width - this.left - em) / (this.game.steps.length - 1);
    const x = (step) => this.left + step.number * this.stride;
    const y = (exponent) => height - 0.7 * em - ((exponent - low) / (high - low)) * (height - 1.4 * em);
    const across = (at, kind) => shape("line", { class: kind, x1: this.left, x2: width, y1: at, y2: at });

    const parts = [];
    for (let exponent = high; exponent >= low; exponent -= Math.ceil((high - low) / 3)) {
      const label = shape("text", { x: this.left - em / 2, y: y(exponent) }, powerOfTenLabel(exponent));
      parts.push(across(y(exponent), ""), label);
    }
    const limit = power(this.game.moveTimeUs);
    if (this.game.moveTimeUs && low <= limit && limit <= high) {
      const above = Math.max(y(limit) - 0.7 * em, 0.5 * em); // nearly every move lies below the line
      const label = shape("text", { class: "limit", x: this.left + em, y: above }, "time for a move");
      parts.push(across(y(limit), "limit"), label);
    }
    for (const [seat, side] of this.game.sides.entries()) {
      const own = timed.filter((step) => step.seat === seat);
      const points = own.map((step) => `${x(step)},${y(power(step.us))}`).join(" ");
      const dots = own.map((step) => shape("circle", {
        class: isForfeit(step) ? "disputed" : "",
        cx: x(step),
        cy: y(power(step.us)),
        r: em * (isForfeit(step) ? 0.4 : 0.18),
      }));
      parts.push(shape("g", { class: `seat-${side}` }, shape("polyline", { points }), ...dots));
    }
    this.cursor = shape("line", { class: "cursor", y1: 0, y2: height });
    this.root.replaceChildren(...parts, this.cursor);
  }

  point(number) {
    for (const end of ["x1", "x2"]) this.cursor?.setAttribute(end, this.left + number * this.stride);
  }
}
