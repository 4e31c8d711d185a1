// The entrant's page: signs in and out, and keeps every part up to date.
"use strict";

const MILLISECONDS_BETWEEN_LOOKS = { busy: 700, quiet: 5000, night: 10000, lists: 30000 };
const MILLISECONDS_OF_PATIENCE = 10000;
const STILL_WAITING = "The server is slow to answer. This page keeps waiting, and you can also load it again.";
const SIGNED_OUT = byId("heading").textContent;

function signOut(reason = "") {
  sessionStorage.removeItem("token");
  clearTimeout(session?.timer);
  session = null;
  for (const part of document.querySelectorAll("[data-own]")) part.replaceChildren();
  for (const part of document.querySelectorAll("[data-at-first=hidden]")) part.hidden = true;
  byId("leaving").close();
  editor.show("");
  byId("allow").checked = false;
  showDisputes(byId("disputes"), []);
  for (const id of ["sign-in", "send"]) byId(id).reset();
  tell("heading", SIGNED_OUT);
  tell("trouble", reason);
  byId("sign-in").hidden = false;
  byId("token").focus();
}

// A draft outlasts the session, and a classmate may be the next at this computer.
function leave() {
  const own = ownDrafts();
  if (!own.length) return signOut();
  byId("own-drafts").replaceChildren(...own.map((draft) => button(() => saveFile(draft.asFile()), `Download ${draft.filename}`)));
  byId("leaving").showModal();
}

async function signIn(token) {
  if (session) signOut();
  sessionStorage.setItem("token", token);
  session = { token, drawn: {}, night: null };
  await look();
}

function showAccount(account) {
  session.account = account;
  showStanding(account);
  byId("limit").textContent = size(account.max_upload);
  byId("enter-draft").disabled = byId("enter-file").disabled = !account.entries_open;
  if (session.failure?.isOver(account)) notSent("");
  showReports();
  byId("own").hidden = byId("sign-out").hidden = false;
  if (byId("sign-in").contains(document.activeElement)) byId("heading").focus();
  byId("sign-in").hidden = true;
}

async function listDisputes() {
  const { disputes } = await ask("disputes");
  showDisputes(byId("disputes"), disputes);
  session.hasOpenDispute = disputes.some(({ status }) => status === "open");
  byId("own-disputes").hidden = byId("to-disputes").hidden = !session.hasPlayed && !disputes.length;
}

async function showResults({ revision, night_running, name, digest, refusal, uploads }, { isDue, mayList }) {
  const results = JSON.stringify([revision, night_running, name]);
  const hasNewResults = results !== session.results && (isDue || !night_running);
  if (hasNewResults) await showGames();
  if (mayList && (isDue || hasNewResults || session.hasOpenDispute)) await listDisputes();
  if (hasNewResults) session.results = results;
  const basis = JSON.stringify([results, digest, refusal, lastEntry({ uploads })?.outcome]);
  if (session.hasPlayed && basis !== session.feedbackBasis && !(night_running && session.feedbackBasis)) {
    session.feedbackBasis = basis;
    await showFeedback();
  }
}

async function showWorkshop({ digest }, { isDue, mayList }) {
  if (!session.hasEditor) await openEditor();
  if ((mayList && isDue) || session.listedDigest !== digest) await listTries();
  session.listedDigest = digest;
}

// A whole class has this page open during a night. So only /me is asked often, and it tells when the rest has changed.
// Neither half waits for the other, so that a damaged night keeps nobody from their draft.
async function showTheRest(account) {
  const isDue = !(Date.now() < session.listedAt + MILLISECONDS_BETWEEN_LOOKS.lists);
  const lists = { isDue, mayList: !account.night_running || !session.listedAt };
  await Promise.all([showResults(account, lists), showWorkshop(account, lists)]);
  if (isDue) session.listedAt = Date.now();
}

// The browser looked for the place before the page had it. `#log=NIGHT/SERIES/game-1` leads to a game's log.
async function goToPlace() {
  const [, game, night] = location.hash.match(/^#log=(([\w-]+)\/[\w-]+\/[\w-]+)$/) ?? [];
  if (!game) return byId(location.hash.slice(1))?.scrollIntoView();
  session.night = night;
  const found = (await showGames()).find(({ page }) => page === `game.html?${game}`);
  if (!found) throw new Error("Your bot did not play that game, and a log is only for its bot's author.");
  await revealLog(found);
}

async function look() {
  const own = session;
  const turn = (own.turn = Symbol());
  const tellOfSilence = (text) => {
    own.isOffline = true;
    tell("trouble", text);
  };
  clearTimeout(own.timer);
  own.timer = setTimeout(tellOfSilence, MILLISECONDS_OF_PATIENCE, STILL_WAITING);
  try {
    const account = await ask("me");
    if (turn !== own.turn) return;
    showAccount(account);
    await showTheRest(account);
    if (own.isOffline) tell("trouble", "");
    own.isOffline = false;
    if (!own.hasArrived) goToPlace().catch((error) => tell("trouble", error.message));
    own.hasArrived = true;
  } catch (error) {
    tellOfSilence(error.message);
  }
  if (session !== own || turn !== own.turn) return;
  const isBusy = own.account?.uploads.some((upload) => upload.stage !== "done" && !upload.night_running && !upload.delay);
  const pace = isBusy ? "busy" : own.account?.night_running ? "night" : "quiet";
  clearTimeout(own.timer);
  own.timer = setTimeout(() => document.hidden || look(), MILLISECONDS_BETWEEN_LOOKS[pace]);
}

// Also after Back, which may bring back the page of someone who has signed out since.
function resume() {
  const token = takeTokenFromLink() ?? sessionStorage.getItem("token");
  if (!token) return session && signOut();
  if (token !== session?.token) return signIn(token);
  session.listedAt = 0;
  return look();
}

for (const part of document.querySelectorAll("main [hidden]")) part.dataset.atFirst = "hidden";
on("sign-in", "submit", () => signIn(byId("token").value.trim().replace(/^.*#/, ""))); // a whole link will do
on("sign-out", "click", leave);
on("stay", "click", () => byId("leaving").close());
on("leave-drafts", "click", () => signOut());
on("remove-drafts", "click", () => {
  removeDrafts(ownDrafts());
  signOut();
});
addEventListener("hashchange", () => {
  if (/^#(durak|organiser)_/.test(location.hash)) resume();
  else if (session?.hasArrived) goToPlace().catch((error) => tell("trouble", error.message));
});
// So that Back comes to the list that a game was opened from.
byId("own").addEventListener("click", ({ target }) => {
  if (target.closest("a[href^='game.html']")) history.replaceState(null, "", `#${target.closest("section").id}`);
});
addEventListener("pageshow", (event) => event.persisted && resume());
document.addEventListener("visibilitychange", () => document.hidden || resume());
byId("token").disabled = false; // Until now, Enter would have sent the form nowhere.
resume();
