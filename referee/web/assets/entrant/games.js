// An entrant's games, night by night, with what their bot printed; and their feedback. See OwnGame in messages.py.
"use strict";

const RESULT_TONES = { won: "", lost: "bad", draw: "odd", void: "odd", placed: "odd" };
const FAULTS = {
  timeout: "ran out of time",
  "illegal-move": "made an illegal move",
  "bad-reply": "gave a reply that is no move",
  crash: "crashed",
  memory: "used too much memory",
  "over-limit": "went over a limit",
  "no-start": "did not start",
};

const namesOf = (names) => names.flatMap((name) => [", ", element("bdi", "", name)]).slice(1);
const gamesInWords = (count) => `${count} game${count === 1 ? "" : "s"}`;

// A disqualification wipes out a bot's own games, and those of a series that it leaves without an opponent.
const isCounted = ({ opponents, disqualified }) =>
  disqualified.length < opponents.length && disqualified.every((name) => opponents.includes(name));

function tally(games) {
  const count = (result) => games.filter((game) => game.result === result).length;
  const words = { won: "won", placed: "placed", draw: "drawn", lost: "lost", void: "void" };
  return Object.entries(words).flatMap(([result, word]) => (count(result) ? [`${count(result)} ${word}`] : [])).join(", ");
}

function howItEnded({ opponents, place, fault, reason, ruled, page }) {
  const other = opponents.length > 1 ? "another bot forfeited" : `the opponent ${FAULTS[reason]}`;
  return [
    page.includes("-attempt-") && "played again",
    opponents.length > 1 && place && `place ${place} of ${opponents.length + 1}`,
    fault ? `your bot ${FAULTS[fault] ?? "forfeited"}` : reason in FAULTS && other,
    reason === "stalemate" && "a stalemate",
    ruled && "by a ruling",
  ].filter(Boolean);
}

async function toggleLog(row, game) {
  const shown = row.querySelector("pre");
  const texts = shown ? [] : await Promise.all(game.logs.map((path) => askText(`logs/${path}`)));
  for (const old of row.querySelectorAll("pre")) old.remove();
  row.append(...texts.map((text) => Object.assign(element("pre", "", text), { tabIndex: 0 })));
  for (const log of row.querySelectorAll("pre")) log.scrollTop = log.scrollHeight; // a failure is at its end
  row.querySelector("button").ariaExpanded = !shown;
}

function gameRow(game) {
  const words = [`Game ${game.number}`, ...howItEnded(game), ...(game.fault && !game.logs.length ? ["it printed nothing"] : [])];
  const row = element("li", "", element("span", `badge ${RESULT_TONES[game.result]}`, game.result), element("span", "", words.join(" · ")));
  const log = Object.assign(button(() => toggleLog(row, game), "Log"), { ariaExpanded: false });
  row.append(element("span", "ways", link(game.page, "Watch"), ...(game.logs.length ? [log] : [])));
  row.dataset.page = game.page;
  return row;
}

function seriesPanel(games, isOpen) {
  const [{ series, opponents, disqualified }] = games;
  const score = isCounted(games[0]) ? tally(games) : "not counted";
  const summary = element(
    "summary",
    "",
    element("b", "", "Against ", ...namesOf(opponents)),
    " ",
    element("span", "facts", score, ...(disqualified.length ? [" · disqualified: ", ...namesOf(disqualified)] : [])),
    ...(games.some((game) => game.fault) ? [" ", element("span", "badge bad", "forfeit")] : []),
  );
  const panel = Object.assign(element("details", "", summary, element("ul", "games", ...games.map(gameRow))), { open: isOpen });
  panel.dataset.series = series;
  return panel;
}

async function revealLog(game) {
  const row = [...byId("series").querySelectorAll("li")].find((each) => each.dataset.page === game.page);
  row.closest("details").open = true;
  if (game.logs.length && !row.querySelector("pre")) await toggleLog(row, game);
  (row.querySelector("pre") ?? row.querySelector("a")).focus({ preventScroll: true });
  row.scrollIntoView({ block: "center" });
}

function nightOption({ id, number, format, practice, status }) {
  const kind = [format === "exam" && "exam", practice && "practice", status !== "finished" && status].filter(Boolean);
  return new Option([`Night ${number}`, id.slice(-10), ...kind].join(" · "), id);
}

async function showGames() {
  const wanted = session.night;
  const { nights, night, games } = await ask(wanted ? `games?night=${encodeURIComponent(wanted)}` : "games").catch((error) => {
    if (error.status === 404) session.night = null;
    throw error;
  });
  if (wanted !== session.night) return [];
  session.hasPlayed = nights.length > 0;
  byId("own-games").hidden = byId("to-games").hidden = !session.hasPlayed;
  draw("night", nights.map((each) => nightOption(each).text), () => nights.map(nightOption));
  byId("night").value = night;
  byId("night-page").href = `nights/${night}/index.html`;
  const forfeits = games.filter((game) => game.fault);
  const why = () => [` Your bot forfeited ${gamesInWords(forfeits.length)}. `, button(() => revealLog(forfeits[0]), "See why")];
  const score = tally(games.filter(isCounted)) || `None of its games ${games.length ? "counts" : "is published"}`;
  draw("night-result", games, () => [`${score}.`, ...(forfeits.length ? why() : [])]);
  const bySeries = new Map(games.map(({ series }) => [series, []]));
  for (const game of games) bySeries.get(game.series).push(game);
  // A series that has not changed keeps its panel, and so any log that is being read.
  const before = new Map([...byId("series").children].map((panel) => [panel.dataset.series, panel]));
  draw("series", games, () =>
    [...bySeries].map(([series, own]) => {
      const [old, facts] = [before.get(series), JSON.stringify(own)];
      return old?.facts === facts ? old : Object.assign(seriesPanel(own, old?.open ?? bySeries.size === 1), { facts });
    }),
  );
  return games;
}

async function showFeedback() {
  const { paragraphs, games } = await ask("feedback").catch((error) => ({ paragraphs: [error.message], games: [] }));
  if (!session) return;
  const watch = ({ words, page, output }) => [element("p", "", `${words} `, link(page, "Watch")), ...(output ? [element("pre", "", output)] : [])];
  draw("feedback", [paragraphs, games], () => [...paragraphs.map((text) => element("p", "", text)), ...games.flatMap(watch)]);
  byId("own-feedback").hidden = byId("to-feedback").hidden = false;
}

on("night", "change", () => {
  session.night = byId("night").selectedIndex ? byId("night").value : null; // the latest, whichever that becomes
  return showGames();
});
on("renew-feedback", "click", showFeedback);
