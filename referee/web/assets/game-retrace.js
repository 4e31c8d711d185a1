// For "Check this game": works out from a replay alone what the page should show, and compares a storyboard with that.
// It follows the cards as docs/reference/rules.md moves them, and takes each move as legal.
"use strict";

const CLASSIC = { beats: "suit-or-trump", ending: "first-out", attack_limit: null, pile_on: false, players: 2, teams: false, transfer: false };
const HAND_SIZE = 6;
const MICROSECONDS = { "µs": 1, ms: 1e3, s: 1e6, min: 6e7, h: 3.6e9 };
const NOBODY_AT_FAULT = ["played-out", "draw", "void", "stalemate"];

const knowsRules = ({ rules }) => Object.keys(rules).every((key) => key in CLASSIC);
const howMany = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const inWords = (names) => [names.slice(0, -1).join(", "), names.at(-1)].filter(Boolean).join(" and ");

class Table {
  constructor({ rules, deck, dealer, opener }, names) {
    const dealt = names.length * HAND_SIZE;
    Object.assign(this, { rules, names, opener, attacks: [], defences: [], discards: [], pickedUp: [], out: [], stops: 0, takes: false });
    this.sides = rules.teams ? 2 : names.length;
    this.hands = names.map((_, seat) => deck.slice(0, dealt).filter((_, index) => (dealer + 1 + index) % names.length === seat));
    this.trumpCard = deck[dealt];
    this.stock = [...deck.slice(dealt + 1), this.trumpCard];
  }

  ring(first, out = this.out) {
    return this.names.map((_, step) => (first + step) % this.names.length).filter((seat) => !out.flat().includes(seat));
  }

  get isOver() {
    return new Set(this.ring(0).map((seat) => seat % this.sides)).size < 2;
  }

  // Once the game is over, they stand as they last did.
  roles(opener = this.opener) {
    const ring = this.ring(opener, this.isOver ? this.out.slice(0, -1) : this.out);
    const defender = ring.find((seat) => seat % this.sides !== opener % this.sides);
    const attackers = ring.filter((seat) => seat % this.sides !== defender % this.sides);
    return { defender, attackers, drawers: [...ring.filter((seat) => seat !== defender), defender] };
  }

  // Gives the move's caption.
  play({ seat, move, card }) {
    const [roles, wasTaking, outBefore] = [this.roles(), this.takes, this.out.length];
    const [unbeaten, pile] = [this.attacks.slice(this.defences.length), this.attacks.length + this.defences.length];
    this.drawn = [];
    if (card) this.lay(seat, move, card);
    else if (move === "take" && this.rules.pile_on) this.takes = true;
    else if (move === "take" || ++this.stops === roles.attackers.length) this.endBout(roles, move === "take" || this.takes);
    const goesOn = this.attacks.length > 0;
    const says = {
      attack: pile ? "adds" : "attacks with",
      defend: `beats ${unbeaten.length > 1 ? nameOf(unbeaten[0]) : "it"} with`,
      transfer: "transfers with",
      take: goesOn ? "takes" : `takes ${howMany(pile, "card")}`,
      stop: goesOn ? "adds nothing" : "stops",
    }[move];
    const then = [
      move === "transfer" && !this.isOver && `${this.names[this.roles().defender]} must defend`,
      wasTaking && !goesOn && `${this.names[roles.defender]} picks up ${howMany(pile + Boolean(card), "card")}`,
      ...this.drawn,
      ...this.out.slice(outBefore).flat().map((each) => `${this.names[each]} is out`),
    ];
    return { says, then: then.filter(Boolean).join(", ") };
  }

  lay(seat, move, card) {
    this.hands[seat] = this.hands[seat].filter((held) => held !== card);
    (move === "defend" ? this.defences : this.attacks).push(card);
    if (move === "transfer") this.opener = seat;
    if (!this.takes) this.stops = 0;
    if (this.hands[seat].length || this.stock.length || this.rules.ending !== "first-out") return;
    const roles = this.roles();
    this.out.push([seat]);
    if (!this.isOver && (seat === roles.defender || this.stops === this.roles().attackers.length)) this.endBout(roles, this.takes);
  }

  endBout({ defender, drawers }, isTaken) {
    const table = [...this.attacks, ...this.defences];
    for (const pile of isTaken ? [this.hands[defender], this.pickedUp] : [this.discards]) pile.push(...table);
    for (const seat of drawers) {
      const cards = this.stock.splice(0, Math.max(0, HAND_SIZE - this.hands[seat].length));
      this.hands[seat].push(...cards);
      if (cards.length) this.drawn.push(`${this.names[seat]} draws ${cards.length}`);
    }
    Object.assign(this, { attacks: [], defences: [], stops: 0, takes: false, opener: (defender + isTaken) % this.names.length });
    const empty = this.ring(0).filter((seat) => !this.hands[seat].length);
    if (empty.length) this.out.push(empty);
    if (this.isOver) return;
    const mayLead = (seat) => !this.rules.teams || seat % 2 === defender % 2;
    this.opener = isTaken ? this.roles(defender).defender : this.ring(defender).find(mayLead);
  }

  get cards() {
    const isKnown = (card) => this.pickedUp.includes(card) || card === this.trumpCard;
    const hands = this.hands.map((hand) => hand.toSorted());
    return [hands, hands.map((hand) => hand.filter(isKnown)), this.attacks, this.defences, this.stock.length, this.discards.length, this.discards.toSorted()];
  }

  get turn() {
    const { defender, attackers } = this.roles();
    const letter = (_, seat) => {
      if (this.out.flat().includes(seat)) return "O";
      if (seat === defender) return this.takes ? "T" : "D";
      return seat === this.opener ? "A" : attackers.includes(seat) ? "M" : "W";
    };
    const mustAnswer = this.attacks.length > this.defences.length && !this.takes;
    return [this.names.map(letter).join(""), !this.attacks.length ? this.opener : mustAnswer ? defender : attackers[this.stops]];
  }
}

// What is expected may be a test in the place of a value. A page spells out control characters.
function fits(shown, expected) {
  if (typeof expected === "function") return expected(shown);
  if (Array.isArray(expected)) return shown?.length === expected.length && expected.every((each, index) => fits(shown[index], each));
  return typeof expected === "string" ? unspelled(shown ?? "") === unspelled(expected) : (shown ?? null) === (expected ?? null);
}

function unspelled(text) {
  const letter = (_, code) => ({ t: "\t", n: "\n", r: "\r" })[code] ?? String.fromCodePoint(parseInt(code.slice(1), 16));
  return text.replaceAll(/\\([tnr]|x[\da-f]{2}|u[\da-f]{4}|U000[\da-f]{5})/g, letter);
}

// A duration is shown to about three digits.
const duration = (us, before = "", after = "") => (text = "") => {
  const [, words = ""] = text.match(`^${before}((?:[\\d,.]+ (?:µs|ms|s|min|h) ?){1,2})${after}$`) ?? [];
  const parts = [...words.replaceAll(",", "").matchAll(/(\S+) (\S+)/g)];
  return parts.length > 0 && Math.abs(parts.reduce((sum, [, count, unit]) => sum + count * MICROSECONDS[unit], 0) - us) <= us / 100;
};

function expectedFacts({ game, attempt, night, clock, rules }) {
  const changed = Object.keys(CLASSIC).filter((key) => key in rules && rules[key] !== CLASSIC[key]);
  return [
    `Game ${game}${attempt > 1 ? `, attempt ${attempt}` : ""}`,
    ...(night ? [`night ${night}`] : []),
    ...(clock.move_time_us ? [duration(clock.move_time_us, "", `${clock.meter === "fuel" ? " of fuel" : ""} a move`), duration(clock.bank_us, "bank ")] : []),
    ...changed.map((key) => `${key} = ${rules[key]}`),
  ];
}

function expectedVerdict({ game, bots }, moves, { winner, reason, faults, places: bySeat, void: isVoid }, { sides, names }) {
  const bySide = bots.slice(0, sides).map(({ name }) => name);
  const isForfeit = !NOBODY_AT_FAULT.includes(reason);
  const places = bySide.map((_, side) => (sides > 2 ? bySeat?.[side] : winner === null || winner === side ? 1 : 2));
  const outcomes = places.map((place, side) => {
    if (reason === "void" || reason === "draw") return reason;
    if (side === winner) return "wins";
    if (sides > 2 ? faults[side] : isForfeit) return "forfeits";
    if (place === sides && reason === "played-out") return "durak";
    return sides === 2 && place === 2 ? "loses" : place + (["st", "nd", "rd"][place - 1] ?? "th");
  });
  const [first, count] = [bySide.filter((_, side) => places[side] === 1), howMany(moves.length, "move")];
  const others = inWords([...new Set(bySide)].filter((name) => name !== first[0]));
  const ending = {
    stalemate: `Game ${game} ends in stalemate after ${count}.`,
    draw: `Game ${game} is a draw after ${count}.`,
    "played-out": winner === null ? `${inWords(first)} share first place in game ${game}, after ${count}.` : `${first[0]} wins game ${game} against ${others} in ${count}.`,
  }[reason] ?? "";
  const beginnings = isVoid ? [`Game ${game} is void: `] : names.filter((_, seat) => faults[seat]).map((name) => `${name} forfeits game ${game}: `);
  const headline = (shown) => {
    const [text, [start, ...rest]] = [unspelled(shown), beginnings.map(unspelled)];
    if (!start) return fits(shown, ending);
    return text.startsWith(start) && rest.every((each) => text.includes(each)) && text.endsWith(unspelled(ending));
  };
  const badge = `${isForfeit ? "forfeit: " : ""}${reason.replaceAll("-", " ")}`;
  return { verdict: [badge, isForfeit ? "bad" : isVoid ? "odd" : "", outcomes, winner], headline, bySide };
}

// Yields what each part is called, what the page has, and what the replay has.
function* comparisons([header, ...moves], board) {
  const result = { faults: [], ...moves.pop() };
  const names = header.bots.map(({ name }, seat, all) => (all.filter((bot) => bot.name === name).length > 1 ? `${name} (seat ${seat})` : name));
  const table = new Table(header, names);
  const { verdict, headline, bySide } = expectedVerdict(header, moves, result, table);
  const isCutShort = ![...NOBODY_AT_FAULT, "no-start"].includes(result.reason);
  const { badge, tone, outcomes, winner, paragraphs } = board.verdict;
  yield ["other cards", board.trumpCard, table.trumpCard];
  yield ["other names", [board.bots, board.names, board.sides], [bySide, names, names.map((_, seat) => seat % table.sides)]];
  yield ["another number of moves", board.steps.length, 1 + moves.length + isCutShort];
  yield ["other conditions", [board.facts, board.moveTimeUs, board.onlySeat], [expectedFacts(header), header.clock.move_time_us, null]];
  yield ["another score", board.score, header.points ? header.score.join("–") : ""];
  yield ["another result", [badge, tone, outcomes, winner], verdict];
  for (const grounds of [paragraphs, board.publicGrounds, ...Object.values(board.ownGrounds)]) yield ["another result", grounds[0], headline];

  const [banks, faults] = [names.map(() => header.clock.bank_us), [...result.faults]];
  let bouts = 0;
  for (const [number, step] of board.steps.entries()) {
    const at = number ? `at move ${number}` : "in the deal";
    const line = moves[number - 1] ?? (number ? { seat: table.turn[1] } : {});
    const bout = line.move && !table.attacks.length ? ++bouts : null;
    const { says = "", then = "" } = line.move ? table.play(line) : number ? {} : { says: `${names[header.dealer]} deals, and ${names[header.opener]} opens` };
    const shown = positionOf(step);
    const sorted = (hands) => hands.map((hand) => hand.toSorted());
    const discards = cardsIn(board.discards).slice(0, shown.discarded).sort();
    yield [`other cards ${at}`, [sorted(shown.hands), sorted(shown.known), shown.attacks, shown.defences, shown.stockSize, shown.discarded, discards], table.cards];
    yield [`other words ${at}`, [step.seat, step.card, step.says, step.then, step.bout, step.byReferee], [line.seat, line.card ?? "", says, then, bout, line.by_referee]];
    // At the last step the plates have the result in the place of these.
    if (number < board.steps.length - 1) yield [`other roles ${at}`, [shown.roles, shown.toMove], table.turn];

    const isThought = line.move && !line.by_referee;
    const fault = isThought ? null : faults[line.seat];
    if (fault) faults[line.seat] = null; // only the first move that the referee makes is marked
    const { us, time, bank, note, tried, card } = step.private ?? {};
    const marks = (step.marks ?? []).filter(({ kind, words }) => kind !== "mistake" || !/^turns a win into a (loss|draw): [a-z]+( \w\w)? wins$/.test(words));
    const attempt = !fault ? "" : fault.move ? `tries to ${fault.move}${fault.card ? " with" : ""}` : "gives no move";
    yield [`another forfeit ${at}`, [marks.map(Object.values), tried, card], [fault ? [["forfeit", `forfeit: ${fault.reason.replaceAll("-", " ")}`]] : [], attempt, fault?.card ?? ""]];
    const charged = isThought ? line.charged_us : fault?.overrun?.charged_us;
    const drawn = isThought && header.clock.move_time_us ? Math.min(banks[line.seat], Math.max(0, charged - header.clock.move_time_us)) : 0;
    if (drawn) banks[line.seat] -= drawn;
    yield [`another time ${at}`, [us, time, bank], [charged, charged === undefined ? "" : duration(charged), drawn ? duration(banks[line.seat]) : ""]];
    yield [`another note ${at}`, note, line.note ?? ""];
  }
}

// The first thing in a storyboard that does not follow from the lines of a replay, in words, if there is one.
function whatDiffers(lines, storyboard) {
  for (const [what, shown, expected] of comparisons(lines, storyboard)) if (!fits(shown, expected)) return what;
}
