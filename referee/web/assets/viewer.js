// Steps through a storyboard (see storyboard.py). The address holds the place: #move=17&seat=0.
"use strict";

const MILLISECONDS_A_MOVE = 900;
const PAUSE_ICON = "M7 5h3.5v14H7zM13.5 5H17v14h-3.5z";

class Viewer {
  constructor(game) {
    this.game = game;
    this.last = game.steps.length - 1;
    this.timer = null;
    this.playIcon = byId("play").querySelector("path").getAttribute("d");
    this.felt = new Felt(byId("felt"), game);
    this.plot = new TimePlot(byId("times"), game, (number) => this.jump(number));
    this.describeGame();
    this.listMoves();
    this.listen();
    this.followAddress();
    new ResizeObserver(() => this.layOut()).observe(byId("felt"));
  }

  describeGame() {
    const { names, facts, verdict, reason, isForfeit, steps } = this.game;
    document.title = `${names[0]} v ${names[1]} · ${facts[0]}`;
    for (const place of document.querySelectorAll("[data-name]")) place.textContent = names[place.dataset.name];
    byId("facts").textContent = facts.join(" · ");
    byId("reason").textContent = `${isForfeit ? "forfeit: " : ""}${reason.replace("-", " ")}`;
    byId("reason").classList.toggle("bad", isForfeit);
    byId("reason").classList.toggle("odd", reason === "void");
    byId("grounds").append(...verdict.map((paragraph) => element("p", "", paragraph)));
    byId("disputed").hidden = !steps[this.last].disputed;
    byId("slider").max = this.last;
    byId("viewer").hidden = false;
  }

  sentence(step) {
    const parts = [step.says];
    if ("seat" in step) parts.unshift(element("bdi", "", this.game.names[step.seat]), " ");
    if (step.card) parts.push(" ", element("span", `card-name ${colourOf(step.card)}`, nameOf(step.card)));
    if (step.then) parts.push(" ", element("span", "then", step.then));
    if (step.bank) parts.push(" ", element("span", "then", `${step.bank} left in its bank`));
    if (step.note) parts.push(element("span", "note", step.note));
    return element("span", `seat-${step.seat} ${step.disputed ? "disputed" : ""}`, ...parts);
  }

  listMoves() {
    this.rows = this.game.steps.map((step, number) => {
      const cells = [element("span", "number", number || ""), this.sentence(step), element("span", "time", step.time ?? "")];
      const row = element("a", step.disputed ? "disputed" : "", ...cells);
      row.href = `#move=${number}`;
      row.addEventListener("click", (event) => {
        event.preventDefault();
        this.jump(number);
      });
      if (step.bout || !number) byId("moves").append(element("li", "bout", number ? `Bout ${step.bout}` : "Deal"));
      byId("moves").append(element("li", "", row));
      return row;
    });
  }

  listen() {
    const openings = this.game.steps.flatMap((step, number) => (step.bout ? [number] : []));
    const actions = {
      first: () => this.jump(0),
      back: () => this.jump(this.number - 1),
      play: () => this.play(!this.timer),
      forward: () => this.jump(this.number + 1),
      last: () => this.jump(this.last),
      disputed: () => {
        this.jump(this.last);
        byId("felt").scrollIntoView({ block: "nearest" });
      },
    };
    const keys = {
      Home: actions.first,
      ArrowLeft: actions.back,
      " ": actions.play,
      ArrowRight: actions.forward,
      End: actions.last,
      ArrowUp: () => this.jump(openings.findLast((number) => number < this.number) ?? 0),
      ArrowDown: () => this.jump(openings.find((number) => number > this.number) ?? this.last),
      v: () => this.show(this.number, this.seenBy === null ? 0 : this.seenBy === 0 ? 1 : null),
    };
    for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
    for (const button of document.querySelectorAll("[data-view]")) {
      button.addEventListener("click", () => this.show(this.number, seatIn(button.dataset.view)));
    }
    byId("slider").addEventListener("input", (event) => this.jump(event.target.valueAsNumber));
    addEventListener("hashchange", () => this.followAddress());
    addEventListener("keydown", (event) => {
      const action = keys[event.key] ?? keys[event.key.toLowerCase()];
      if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
      event.preventDefault();
      action();
    });
  }

  followAddress() {
    const wanted = new URLSearchParams(location.hash.slice(1));
    this.play(false);
    this.show(parseInt(wanted.get("move"), 10) || 0, seatIn(wanted.get("seat")));
  }

  layOut() {
    byId("felt").classList.remove("settled"); // a new size is no move, so the cards should not fly
    this.plot.layOut();
    this.show(this.number, this.seenBy);
    requestAnimationFrame(() => requestAnimationFrame(() => byId("felt").classList.add("settled")));
  }

  jump(number) {
    this.play(false);
    this.show(number, this.seenBy);
  }

  play(isOn) {
    clearTimeout(this.timer);
    this.timer = isOn ? setTimeout(() => this.advance(), MILLISECONDS_A_MOVE / byId("speed").value) : null;
    if (isOn && this.number === this.last) this.show(0, this.seenBy);
    byId("play").setAttribute("aria-label", isOn ? "Pause" : "Play");
    byId("play").querySelector("path").setAttribute("d", isOn ? PAUSE_ICON : this.playIcon);
  }

  advance() {
    this.show(this.number + 1, this.seenBy);
    this.play(this.number < this.last);
  }

  show(number, seenBy) {
    this.rows[this.number]?.removeAttribute("aria-current");
    this.number = Math.max(0, Math.min(number, this.last));
    this.seenBy = seenBy;
    const step = this.game.steps[this.number];
    this.felt.draw(step, seenBy);
    this.plot.point(this.number);
    byId("viewer").dataset.seenBy = seenBy ?? "";
    byId("caption").replaceChildren(this.sentence(step));
    byId("slider").value = this.number;
    for (const button of document.querySelectorAll("[data-view]")) {
      button.setAttribute("aria-pressed", seatIn(button.dataset.view) === seenBy);
    }
    const row = this.rows[this.number];
    row.setAttribute("aria-current", "step");
    byId("moves").scrollTop = row.offsetTop - byId("moves").clientHeight / 2;
    this.writeAddress();
  }

  writeAddress() {
    const address = `#move=${this.number}${this.seenBy === null ? "" : `&seat=${this.seenBy}`}`;
    byId("counter").textContent = `${this.number} / ${this.last}`;
    byId("counter").href = address;
    // Browsers refuse a flood of changes to the address, such as a dragged slider would make.
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => history.replaceState(null, "", address), 150);
  }
}

function seatIn(text) {
  return text === "0" || text === "1" ? Number(text) : null;
}

function showGame(game) {
  new Viewer(game);
}

// A site has one viewer, and names the game in the address: game.html?NIGHT/SERIES/game-1.
function loadGame(name) {
  const missing = () => (byId("missing").hidden = false);
  const [, series, game] = name.match(/^([\w-]+\/[\w-]+)\/([\w-]+)(?:[=&]|$)/) ?? [];
  if (!game) return missing();
  Object.assign(byId("series"), { href: `nights/${series}/index.html`, hidden: false });
  Object.assign(byId("download"), { href: `nights/${series}/${game}.jsonl`, hidden: false });
  document.head.append(Object.assign(element("script"), { src: `nights/${series}/${game}.js`, onerror: missing }));
}

if (byId("storyboard")) showGame(JSON.parse(byId("storyboard").textContent));
else loadGame(location.search.slice(1).replaceAll(/%2f/gi, "/"));
