// Steps through a storyboard (see web/viewer.py). The address holds the place: #move=17&seat=0.
// Where play goes on after a forfeit, 17 is the position that the bot faced, and 17.5 the referee's move for it.
"use strict";

const MILLISECONDS_A_MOVE = 900;
const SPEEDS = [1, 2, 4, 0.5];
const PAUSE_ICON = "M7 5h3.5v14H7zM13.5 5H17v14h-3.5z";

const placeAddress = (number, seat) => `#move=${number}${seat === null ? "" : `&seat=${seat}`}`;

const hasHalves = (step) => step.byReferee && isForfeit(step);

// Whose view is shown: a seat's, or with null everyone's. The storyboard says what is private to a seat.
function sightOf(seat) {
  const sees = (other) => seat === null || seat === other;
  return { seat, sees, privatePart: (step) => (sees(step.seat) && step.private) || {} };
}

class Viewer {
  // `ruled` is the verdict that a ruling has put in the place of the game's own.
  // `output` is what one bot printed, by step, and `near` is that bot's seat.
  constructor({ game, ruled, output, near = 0, step = 0 }) {
    this.game = game;
    this.output = output;
    this.ruled = ruled;
    this.last = game.steps.length - 1;
    this.stops = game.steps.flatMap((step, number) => (hasHalves(step) ? [number, number + 0.5] : [number]));
    this.views = game.onlySeat === null ? [null, ...game.names.keys()] : [game.onlySeat];
    this.speed = SPEEDS[0];
    this.timer = null;
    this.playIcon = byId("play").querySelector("path").getAttribute("d");
    this.felt = new Felt(byId("felt"), game, near);
    this.list = new MoveList(byId("moves"), game, output, (number) => this.visit(number));
    this.plot = new TimePlot(byId("times"), game, (number) => this.visit(number));
    this.describeGame();
    this.listen();
    this.followAddress(step);
    requestAnimationFrame(() => setTimeout(() => this.finish())); // once the table is painted
  }

  finish() {
    this.list.grow();
    new ResizeObserver(() => this.layOut()).observe(byId("felt"));
  }

  describeGame() {
    const { bots, names, sides, facts, steps, unsolved } = this.game;
    document.title = `${bots.join(" v ")} · ${facts[0]}`;
    const heading = bots.flatMap((bot, side) => [element("span", "versus", " v "), element("bdi", `seat-${side}`, bot)]);
    byId("bots").append(...heading.slice(1));
    byId("bots").classList.toggle("long", bots.join("").length > 24);
    byId("unsolved").textContent = unsolved ?? "";
    this.describeFacts();
    for (const seat of this.views) {
      const label = seat === null ? `${names.length > 2 ? "All" : "Both"} hands` : names[seat];
      const button = element("button", `seat-${sides[seat]}`, element("bdi", "", label));
      button.title = seat === null ? "Show every hand (V)" : "Only what this seat could know (V)";
      button.addEventListener("click", () => this.show(this.stop, seat));
      byId("views").append(button);
    }
    byId("disputed").hidden = !steps.some(isForfeit);
    byId("mistake").hidden = !steps.some(isMistake);
    byId("slider").max = this.last;
    byId("output").hidden = !this.output;
    byId("viewer").hidden = false;
  }

  describeFacts() {
    const { facts: [title, ...others], score } = this.game;
    const scores = this.ruledScore ? `${this.ruledScore} before it after rulings, ${score} as played` : score && `${score} when it began`;
    byId("facts").textContent = [title, scores, ...others].filter(Boolean).join(" · ");
  }

  // `score` is what the earlier games of the series now add up to.
  overrule(ruled, score) {
    this.ruledScore = this.game.score && score !== this.game.score && score;
    this.describeFacts();
    if (JSON.stringify(ruled) === JSON.stringify(this.ruled)) return;
    this.ruled = ruled;
    this.grounds = null;
    this.show(this.stop);
  }

  // The grounds of a forfeit name cards, which not even its own seat could know before that move.
  groundsInSight() {
    const { steps, verdict, publicGrounds, ownGrounds } = this.game;
    const { seat } = this.sight;
    if (seat === null) return verdict.paragraphs;
    const isToCome = steps.some((step, number) => number > this.number && step.seat === seat && isForfeit(step));
    return (!isToCome && ownGrounds[seat]) || publicGrounds;
  }

  describeVerdict(grounds) {
    if (grounds === this.grounds) return;
    this.grounds = grounds;
    const { badge, tone } = this.ruled ?? this.game.verdict;
    const paragraphs = (texts) => texts.map((text) => element("p", "", text));
    Object.assign(byId("reason"), { textContent: badge, className: `badge ${tone}` });
    byId("overruled").hidden = !this.ruled;
    byId("grounds").replaceChildren(...paragraphs(this.ruled?.paragraphs ?? grounds));
    if (!this.ruled) return;
    byId("grounds").append(element("details", "", element("summary", "", "Before the ruling"), ...paragraphs(grounds)));
  }

  // It stays through the other seats' moves, so that it can be read beside the reply.
  describeOutput() {
    const { game, output, number, felt } = this;
    const isOwn = (step, each) => output[each] || game.sides[step.seat] === game.sides[felt.near];
    const latest = Math.max(0, game.steps.slice(0, number + 1).findLastIndex(isOwn));
    const when = latest ? `for move ${latest}` : "before the first move";
    const title = output[latest] ? `Your bot printed ${when}` : `Your bot printed nothing ${output.some(Boolean) ? when : "in this game"}`;
    byId("output").classList.toggle("earlier", latest < number);
    if (title === byId("output-title").textContent) return;
    byId("output-title").textContent = title;
    byId("printed").textContent = output[latest] ?? "";
    byId("printed").scrollTop = isForfeit(game.steps[latest]) ? byId("printed").scrollHeight : 0; // an error comes last
  }

  listen() {
    const numbersOf = (fits) => this.game.steps.flatMap((step, number) => (fits(step) ? [number] : []));
    const [openings, forfeits, mistakes] = [(step) => step.bout, isForfeit, isMistake].map(numbersOf);
    const after = (list, item) => list[(list.indexOf(item) + 1) % list.length];
    const actions = {
      first: () => this.jump(0),
      back: () => this.jump(this.stop - 0.5),
      play: () => this.play(!this.timer),
      forward: () => this.jump(this.nextStop),
      last: () => this.jump(Infinity),
      speed: () => (byId("speed").textContent = `${(this.speed = after(SPEEDS, this.speed))}×`),
      disputed: () => this.visit(after(forfeits, this.number)),
      mistake: () => this.visit(after(mistakes, this.number)),
      discards: () => (byId("discards").ariaExpanded = !byId("discarded").toggleAttribute("hidden")),
    };
    const keys = {
      Home: actions.first,
      ArrowLeft: actions.back,
      " ": actions.play,
      ArrowRight: actions.forward,
      End: actions.last,
      ArrowUp: () => this.jump(openings.findLast((number) => number < this.number) ?? 0),
      ArrowDown: () => this.jump(openings.find((number) => number > this.number) ?? Infinity),
      v: () => this.show(this.stop, after(this.views, this.sight.seat)),
      d: actions.discards,
    };
    for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
    byId("slider").addEventListener("input", ({ target }) => this.jump(target.value === target.max ? Infinity : target.valueAsNumber));
    // Space presses only a button that the keyboard has chosen. After a click it plays, as the legend says.
    byId("viewer").addEventListener("click", (event) => event.detail && event.target.closest("button, summary")?.blur(), { capture: true });
    addEventListener("hashchange", () => this.followAddress(0));
    addEventListener("keydown", (event) => {
      const action = keys[event.key] ?? keys[event.key.toLowerCase()];
      const takers = { " ": "button, summary", ArrowUp: "pre", ArrowDown: "pre" };
      const isTaken = event.target.closest(`dialog, ${takers[event.key] ?? "dialog"}`);
      if (!action || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    });
  }

  followAddress(otherwise) {
    const wanted = new URLSearchParams(location.hash.slice(1));
    const seat = this.views.find((each) => each === parseInt(wanted.get("seat"), 10)) ?? this.views[0];
    this.play(false);
    this.show(parseFloat(wanted.get("move") ?? otherwise) || 0, seat);
  }

  layOut() {
    byId("felt").classList.remove("settled"); // a new size is no move, so the cards should not fly
    this.plot.layOut(this.sight);
    this.show(this.stop);
    requestAnimationFrame(() => requestAnimationFrame(() => byId("felt").classList.add("settled")));
  }

  jump(number) {
    this.play(false);
    this.show(number);
  }

  // From a part of the page where a small screen may not have the table in sight.
  visit(number) {
    this.jump(number);
    const { top, bottom } = byId("felt").getBoundingClientRect();
    if (top < 0 || bottom > innerHeight) byId("felt").scrollIntoView();
  }

  play(isOn) {
    clearTimeout(this.timer);
    this.timer = isOn ? setTimeout(() => this.advance(), MILLISECONDS_A_MOVE / this.speed) : null;
    if (isOn && this.nextStop === this.stop) this.show(0);
    byId("play").setAttribute("aria-label", isOn ? "Pause" : "Play");
    byId("play").querySelector("path").setAttribute("d", isOn ? PAUSE_ICON : this.playIcon);
  }

  advance() {
    this.show(this.nextStop);
    this.play(this.nextStop > this.stop);
  }

  get nextStop() {
    return this.stops.find((stop) => stop > this.stop) ?? this.stop;
  }

  show(wanted, seat = this.sight.seat) {
    this.stop = this.stops.findLast((stop) => stop <= wanted) ?? 0;
    this.number = Math.floor(this.stop);
    const step = this.game.steps[this.number];
    const half = hasHalves(step) && (this.stop === this.number ? "forfeit" : "stand-in");
    if (seat !== this.sight?.seat) this.lookFrom(seat);
    byId("caption").replaceChildren(sentence(this.game, step, this.sight, half));
    byId("slider").value = this.number;
    this.describeVerdict(this.groundsInSight());
    this.felt.draw(this.number, half, this.sight, this.ruled ?? this.game.verdict);
    if (this.output) this.describeOutput();
    this.plot.point(this.number);
    this.list.point(this.number, this.sight);
    this.writeAddress();
  }

  lookFrom(seat) {
    const isFirst = !this.sight;
    this.sight = sightOf(seat);
    this.views.forEach((each, index) => (byId("views").children[index].ariaPressed = each === seat));
    if (!isFirst) this.plot.layOut(this.sight);
  }

  writeAddress() {
    const address = placeAddress(this.stop, this.sight.seat);
    byId("counter").textContent = `${this.number} / ${this.last}`;
    if (location.protocol === "about:") return; // in a person's feedback, where it has no address of its own
    byId("counter").href = address;
    // Browsers refuse a flood of changes to the address, such as a dragged slider would make.
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => history.replaceState(null, "", address), 150);
  }
}

if (byId("storyboard")) new Viewer(JSON.parse(byId("storyboard").textContent));
