// Shows a dispute (see Dispute in league/disputes/cases.py), the same on every page.
"use strict";

const DISPUTE_TONES = { open: "odd", ruled: "", refused: "bad", lapsed: "odd" };

const moveInWords = (move) => (move ? `move ${move}` : "the deal");

function gameLink(game, move, text) {
  return Object.assign(element("a", "", text), { href: `game.html?${game}#move=${move}` });
}

function disputeCard({ number, bot, opponents, game, move, text, filed, status, summary, reason, played_again }) {
  const names = [bot, ...opponents].flatMap((name) => [" v ", element("bdi", "", name)]).slice(1);
  const time = new Date(filed).toLocaleString([], { timeZoneName: "short" });
  return element(
    "article",
    "dispute",
    element("p", "", element("b", "", `Dispute ${number} `), element("span", `badge ${DISPUTE_TONES[status]}`, status)),
    element("p", "facts", ...names, " · ", gameLink(game, move, `${moveInWords(move)} of ${game}`), ` · ${time}`),
    ...(text ? [element("blockquote", "", text)] : []),
    element("p", "", summary, ...(played_again ? [" ", gameLink(played_again, 0, "Watch that game.")] : [])),
    ...(reason ? [element("blockquote", "", reason)] : []),
  );
}

// Leaves the place alone while nothing is new, so that a reader keeps their selection. Returns whether something was.
function showDisputes(place, disputes, show = disputeCard) {
  const latest = JSON.stringify(disputes);
  if (latest === place.shown) return false;
  place.shown = latest;
  place.replaceChildren(...disputes.map((dispute) => show(dispute)));
  return true;
}
