// A Durak bot that always plays its cheapest card.

import { createInterface } from "node:readline";
import { parse, RANKS, type Request } from "./request.js";

// A move is "take", "stop", or a word and a card, as in "attack 9C".
function cost(move: string, trump: string): number {
  const card = move.split(" ")[1];
  if (!card) return 200; // Take or stop: only when no card can be played.
  return RANKS.indexOf(card[0]) + (card[1] === trump ? 100 : 0);
}

// The whole strategy. It must return one of the legal moves.
// request.ts has the fields of a request, and unseen(request) for you to import.
function choose(request: Request): string {
  const trump = request.trump_card[1];
  return request.legal_moves.sort((a, b) => cost(a, trump) - cost(b, trump))[0];
}

console.log("durak ready");
createInterface({ input: process.stdin }).on("line", (line) => {
  console.log(choose(parse(line)));
});
