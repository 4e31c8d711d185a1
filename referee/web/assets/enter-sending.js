// Sends the draft or a file from the entrant's page, to be tried, checked or entered, and shows the reports.
"use strict";

const BROKE_OFF = "The upload broke off, and the league has not confirmed it. Send it again.";

function bringIntoView(place) {
  session.isWatching = true;
  place.scrollIntoView({ block: place.offsetHeight > innerHeight ? "start" : "nearest" });
}

// As a result grows, unless its reader has gone back to the code.
const keepInView = (place) => session.isWatching && bringIntoView(place);

// Only the next sending, or the end of its cause, takes it away. `isOver` is given the account.
function notSent(text, isOver = () => false) {
  session.failure = text ? { isOver } : null;
  tell("not-sent", text);
  showReports();
  if (text) bringIntoView(byId("not-sent"));
}

// The last thing sent stands beside the editor. No earlier verdict stands there while a later sending has none.
function showReports() {
  const { account, shownTry, failure, request } = session;
  const [latest] = account.uploads;
  const isShown = latest && !failure && !request && !(shownTry?.id > latest.id);
  const earlier = account.uploads.slice(isShown ? 1 : 0);
  const before = byId("latest").textContent;
  draw("latest", [isShown && latest, session.draft?.filename], () => (isShown ? [uploadReport(latest, true)] : []));
  draw("uploads", earlier, () => earlier.map((upload) => uploadReport(upload, false)));
  byId("earlier-uploads").hidden = !earlier.length;
  byId("no-result").hidden = Boolean(isShown || shownTry || failure || request);
  if (isShown && before !== byId("latest").textContent) keepInView(byId("latest"));
}

function revealReport(upload) {
  const report = byId(`upload-${upload.id}`);
  report.open = true;
  report.scrollIntoView();
  report.querySelector("summary").focus({ preventScroll: true });
}

// When the reason for which an upload was not taken has passed.
function endOfRefusal(request, purpose) {
  const newest = session.account.uploads[0]?.id ?? "";
  if (!request.status) return ({ uploads }) => uploads[0]?.id > newest; // only the answer was lost
  if (request.status === 403 && purpose === "submit") return (account) => account.entries_open;
  const until = Date.now() + 1000 * Number(request.getResponseHeader("Retry-After") ?? Infinity);
  return () => Date.now() >= until;
}

// Not fetch, which tells nothing of an upload's progress.
async function send(file, purpose) {
  if (session.request) return;
  clearTry();
  showEarlierTries();
  const { max_upload } = session.account;
  if (file.size > max_upload) return notSent(`${file.name} takes ${size(file.size)}, and the league's limit is ${size(max_upload)}.`);
  const request = (session.request = new XMLHttpRequest());
  notSent("");
  const opponent = purpose === "try" && { opponent: byId("opponent").value };
  request.open("POST", `${API}/uploads?${new URLSearchParams({ purpose, ...opponent, filename: file.name })}`);
  request.setRequestHeader("Authorization", `Bearer ${session.token}`);
  request.responseType = "json";
  request.upload.onprogress = (event) => (byId("sending").value = event.loaded / (event.total || 1));
  Object.assign(byId("sending"), { hidden: false, value: 0 });
  bringIntoView(byId("sending"));
  request.send(file);
  await forSession(new Promise((resolve) => (request.onloadend = resolve)));
  session.request = null;
  byId("sending").hidden = true;
  if (request.status !== 202 || !request.response) {
    notSent(request.response?.error ?? BROKE_OFF, endOfRefusal(request, purpose));
    if (!request.status && file === byId("file").files[0]) byId("file").value = ""; // it may have changed on the way
  } else if (opponent) {
    followTry(request.response);
    keepInView(byId("try"));
  } else {
    session.account.uploads = [request.response, ...session.account.uploads.filter(({ id }) => id !== request.response.id)];
    showReports();
  }
  await (opponent && request.status !== 401 ? listTries().catch(() => {}) : look());
}

// Chromium cannot read a file that has changed. Firefox can, but would send it cut to the size that it had.
async function isAsChosen(file) {
  let bytes = 0;
  const counter = new WritableStream({ write: (block) => void (bytes += block.length) });
  return file.stream().pipeTo(counter).then(() => bytes === file.size, () => false);
}

// After a change, a file has to be chosen again.
async function sendChosen(purpose) {
  const file = byId("file").files[0];
  if (file.size > session.account.max_upload || (await forSession(isAsChosen(file)))) return send(file, purpose);
  notSent(`${file.name} has changed since you chose it. Choose it again, and it is sent.`);
  byId("file").value = "";
  session.purposeOnceChosen = purpose;
  byId("file").focus();
  if (navigator.userActivation?.isActive) byId("file").click();
}

function sendDraft(purpose) {
  history.replaceState(null, "", "#editor"); // so that a reload comes back here
  return send(session.draft.asFile(), purpose);
}

on("try-draft", "click", () => sendDraft("try"));
on("enter-draft", "click", () => {
  // In another browser the editor has the starter, and not what was entered.
  const isSlip = session.account.digest && !session.draft.isEdited;
  if (!isSlip || confirm("This is the unchanged starter. Enter it in the place of your bot?")) return sendDraft("submit");
});
on("send", "submit", (event) => sendChosen(event.submitter.value));
on("file", "change", () => {
  const purpose = session.purposeOnceChosen;
  session.purposeOnceChosen = null;
  if (purpose && byId("file").files.length) return sendChosen(purpose);
});
byId("editor").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || !session.draft) return;
  event.preventDefault();
  if (!event.repeat) byId("try-draft").click();
});
for (const kind of ["keydown", "pointerdown", "wheel"]) {
  addEventListener(kind, () => session && (session.isWatching = false), { capture: true, passive: true });
}
// A small file is up before the second click of a double click.
for (const id of ["send", "sending-draft"]) {
  const ignoreSecondClick = (event) => {
    if (event.detail < 2 || !event.target.matches("button")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  byId(id).addEventListener("click", ignoreSecondClick, { capture: true });
}
