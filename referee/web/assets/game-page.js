// A site has one viewer, and names the game in the address: game.html?NIGHT/SERIES/game-1, or game.html?try/ID/1.
// This script comes first, so that the game is on its way while the rest of the page loads.
"use strict";

const MILLISECONDS_BETWEEN_LOOKS = 10000;

const query = location.search.replaceAll(/%2f/gi, "/");
const thisGame = query.match(/^\?(?<night>[\w-]+)\/(?<series>[\w-]+)\/(?<name>[\w-]+)(?:[=&]|$)/)?.groups;
const thisTry = query.match(/^\?try\/(?<id>[\w-]+)\/(?<number>\d+)(?:[=&]|$)/)?.groups;
const isLoaded = new Promise((resolve) => addEventListener("load", resolve));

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

function showTrouble({ message }) {
  Object.assign(byId("trouble"), { textContent: message, hidden: false }).scrollIntoView({ block: "nearest" });
}

async function openTry() {
  await Promise.all([isLoaded, load("assets/api.js"), load("assets/game-try.js")]);
  for (const id of ["check", "series", "dispute"]) byId(id).remove();
  await showTry(thisTry);
}

async function openGame() {
  const wanted = thisGame ? [thisGame.name, "rulings"].map(contentOf) : [];
  const [, storyboard, rulings] = await Promise.all([isLoaded, ...wanted]);
  if (!storyboard?.steps) return (byId("missing").hidden = false);
  byId("rulings-unknown").hidden = Boolean(rulings);
  const viewer = new Viewer({ game: storyboard, ruled: rulings?.[thisGame.name] });
  offerLinks();
  offerChecks(storyboard);
  offerDispute(viewer);
  setInterval(() => document.hidden || lookForRulings(viewer), MILLISECONDS_BETWEEN_LOOKS);
}

async function lookForRulings(viewer) {
  const rulings = await contentOf("rulings");
  byId("rulings-unknown").hidden = Boolean(rulings);
  if (rulings) viewer.overrule(rulings[thisGame.name]);
}

// Its scripts are fetched only now, so that they do not hold up the game.
async function offerDispute(viewer) {
  await Promise.all(["api", "disputes", "dispute-dialog"].map((name) => load(`assets/${name}.js`)));
  const { night, series, name } = thisGame;
  new DisputeDialog(viewer, `${night}/${series}/${name}`, () => lookForRulings(viewer));
}

function offerLinks() {
  const replay = inSeries(`${thisGame.name}.jsonl`);
  byId("series").href = inSeries("index.html");
  byId("download").href = replay;
  // From a disk, a browser opens a file that it is asked to download.
  if (location.protocol === "file:") byId("download").replaceWith(element("span", "facts", `The replay is ${replay}`));
}

function offerChecks(storyboard) {
  const check = async () => {
    const list = element("ul");
    Object.assign(list, { id: "checks", ariaLive: "polite", ariaBusy: true });
    byId("checks").replaceWith(list); // so that an earlier check, if it is still at work, adds nothing here
    for await (const [outcome, text] of checksOf(thisGame, storyboard, byId("receipt").files[0])) {
      list.append(element("li", outcome, text));
    }
    list.ariaBusy = false;
  };
  byId("check").addEventListener("click", () => {
    byId("proof").showModal();
    check();
  });
  byId("receipt").addEventListener("change", check);
  byId("close-proof").addEventListener("click", () => byId("proof").close());
}

document.documentElement.classList.toggle("framed", window !== top);
if (thisTry) openTry().catch(showTrouble);
else openGame();
