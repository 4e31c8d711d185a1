// A site has one viewer, and names the game in the address: game.html?NIGHT/SERIES/game-1, or game.html?try/ID/1.
// This script comes first, so that the game is on its way while the rest of the page loads.
"use strict";

const MILLISECONDS_BETWEEN_LOOKS = 10000;
const MILLISECONDS_OF_PATIENCE = 4000;
const STILL_WAITING = "The site is slow to answer. This page keeps waiting, and you can also load it again.";

// A link that was pasted into a sentence may have taken the full stop with it.
const query = location.search.replaceAll(/%2f/gi, "/");
const thisGame = query.match(/^\?(?<night>[\w-]+)\/(?<series>[\w-]+)\/(?<name>[\w-]+)(?![\w/-])/)?.groups;
const thisAddress = thisGame && `${thisGame.night}/${thisGame.series}/${thisGame.name}`;
const thisTry = query.match(/^\?try\/(?<id>[\w-]+)\/(?<number>\d+)(?![\w/-])/)?.groups;

// The viewer's script runs once the page is parsed. The event "load" would also wait for each script asked for here.
const isParsed = new Promise((resolve) => {
  if (typeof Viewer !== "undefined") resolve();
  for (const event of ["DOMContentLoaded", "load"]) addEventListener(event, resolve);
});

const inSeries = (file) => `nights/${thisGame.night}/${thisGame.series}/${file}`;

// What the scripts of viewer.py call.
function deliver(content) {
  document.currentScript.content = content;
}

// Gives what the script delivers, or null.
function load(address) {
  return new Promise((resolve) => {
    const script = document.createElement("script");
    script.onload = script.onerror = () => {
      script.remove();
      resolve(script.content ?? null);
    };
    script.src = address;
    document.head.append(script);
  });
}

// A static host lets browsers keep a file for days, so each look has a new address.
const contentOf = (name) => load(inSeries(`${name}.js?${Date.now()}`));

// Nothing is given up, since a slow answer is still an answer.
function ifSlow(promise, tell) {
  const timer = setTimeout(tell, MILLISECONDS_OF_PATIENCE);
  return promise.finally(() => clearTimeout(timer));
}

// It needs none of the viewer's scripts, which may be what has not come.
function showTrouble(words, id = "trouble") {
  document.getElementById("loading").hidden = true;
  const place = Object.assign(document.getElementById(id), { hidden: false }, words && { textContent: words });
  place.scrollIntoView({ block: "nearest" });
}

async function openPage() {
  document.documentElement.classList.toggle("framed", window !== top);
  try {
    await ifSlow(thisTry ? openTry() : openGame(), () => showTrouble(STILL_WAITING));
    byId("loading").hidden = byId("trouble").hidden = true;
  } catch (error) {
    showTrouble(error instanceof ReferenceError ? "A part of this page did not arrive. Load it again." : error.message);
  }
}

async function openTry() {
  await Promise.all([isParsed, load("assets/api.js"), load("assets/game-try.js")]);
  for (const id of ["check", "series", "dispute"]) byId(id).remove();
  await showTry(thisTry);
}

async function openGame() {
  const [game, rulings] = thisGame ? [thisGame.name, "rulings"].map(contentOf) : [];
  const [storyboard] = await Promise.all([game, isParsed]);
  if (!storyboard?.steps) return explainAbsence();
  // The game waits a moment for its rulings, so that it does not open with a result that has been overruled.
  const first = await new Promise((resolve) => ifSlow(rulings, resolve).then(resolve));
  const viewer = new Viewer({ game: storyboard, ruled: first?.[thisGame.name] });
  showRulings(viewer, first);
  if (!first) rulings.then((late) => late && showRulings(viewer, late));
  offerLinks(storyboard);
  offerChecks(viewer);
  offerDispute(viewer);
  setInterval(() => document.hidden || lookForRulings(viewer), MILLISECONDS_BETWEEN_LOOKS);
}

// A script that fails does not tell why, so the site is asked once more.
async function explainAbsence() {
  const isHosted = thisGame && location.protocol !== "file:";
  const response = isHosted && (await fetch(inSeries(`${thisGame.name}.js`), { cache: "no-cache" }).catch(() => null));
  if (response?.status === 409) throw new Error(await response.text());
  if (isHosted && ![403, 404].includes(response?.status)) throw new Error("The site did not hand out this game. Load the page again in a moment.");
  showTrouble("", "missing");
}

async function lookForRulings(viewer) {
  const turn = (viewer.latestLook = Symbol());
  const rulings = await ifSlow(contentOf("rulings"), () => turn === viewer.latestLook && showRulings(viewer, null));
  if (turn === viewer.latestLook) showRulings(viewer, rulings);
}

// See rulings_script in viewer.py.
function showRulings(viewer, rulings) {
  const [, number, attempt = 1] = thisGame.name.match(/^game-(\d+)(?:-attempt-(\d+))?/) ?? [];
  byId("rulings-unknown").hidden = Boolean(rulings);
  if (rulings) viewer.overrule(rulings[thisGame.name], rulings.scores?.[number]);
  byId("as-played").hidden = !viewer.ruled;
  const isVoid = [viewer.ruled, viewer.game.verdict].some((verdict) => verdict?.outcomes.includes("void"));
  if (isVoid) offerReplacement(`game-${number}-attempt-${Number(attempt) + 1}`);
}

// It may be yet to be played, or held back.
async function offerReplacement(name) {
  if (!byId("replacement").hidden) return;
  const ask = () => fetch(inSeries(`${name}.js`), { method: "HEAD", cache: "no-cache" }).then(({ ok }) => ok, () => false);
  if (!(await (location.protocol === "file:" ? contentOf(name) : ask()))) return;
  Object.assign(byId("replacement"), { href: `?${thisGame.night}/${thisGame.series}/${name}`, hidden: false });
}

// Its scripts are fetched only now, so that they do not hold up the game.
async function offerDispute(viewer) {
  await Promise.all(["api", "disputes", "dispute-dialog"].map((name) => load(`assets/${name}.js`)));
  new DisputeDialog(viewer, thisAddress, () => lookForRulings(viewer));
}

function offerLinks({ steps }) {
  const replay = inSeries(`${thisGame.name}.jsonl`);
  byId("series").href = inSeries("index.html");
  byId("download").href = replay;
  byId("whole-night").href = `nights/${thisGame.night}/${thisGame.night}.zip`;
  if (byId("own-log")) Object.assign(byId("own-log"), { href: `enter.html#log=${thisAddress}`, hidden: !steps.some(isForfeit) });
  // From a disk, a browser opens a file that it is asked to download.
  if (location.protocol === "file:") byId("download").replaceWith(element("span", "facts", `The replay is ${replay}`));
}

function offerChecks(viewer) {
  const check = async () => {
    const [list, pending] = [element("ul"), element("li", "pending", "Checking…")];
    Object.assign(list, { id: "checks", ariaLive: "polite", ariaBusy: true }).append(pending);
    byId("checks").replaceWith(list); // so that an earlier check, if it is still at work, adds nothing here
    const run = async () => {
      if (typeof whatDiffers === "undefined") await load("assets/game-retrace.js");
      for await (const [outcome, text] of checksOf(thisGame, viewer, byId("receipt").files[0])) {
        pending.before(element("li", outcome, text));
      }
    };
    const textContent = "The site is slow to answer, so the rest is not checked yet. The check goes on if it does.";
    await ifSlow(run(), () => Object.assign(pending, { className: "unchecked", textContent }));
    pending.remove();
    list.ariaBusy = false;
  };
  byId("check").addEventListener("click", () => {
    byId("proof").showModal();
    check();
  });
  byId("receipt").addEventListener("change", check);
  byId("close-proof").addEventListener("click", () => byId("proof").close());
}

openPage();
