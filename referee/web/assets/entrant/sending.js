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
  const { account, shownTry, failure, isSending } = session;
  const [latest] = account.uploads;
  const isShown = latest && !failure && !isSending && !(shownTry?.id > latest.id);
  const earlier = account.uploads.slice(isShown ? 1 : 0);
  const before = byId("latest").textContent;
  draw("latest", [isShown && latest, session.draft?.filename], () => (isShown ? [uploadReport(latest, true)] : []));
  draw("uploads", earlier, () => earlier.map((upload) => uploadReport(upload, false)));
  byId("earlier-uploads").hidden = !earlier.length;
  byId("no-result").hidden = Boolean(isShown || shownTry || failure || isSending);
  if (isShown && before !== byId("latest").textContent) keepInView(byId("latest"));
}

function revealReport(upload) {
  const report = byId(`upload-${upload.id}`);
  report.open = true;
  report.scrollIntoView();
  report.querySelector("summary").focus({ preventScroll: true });
}

// When the reason for which an upload was not taken has passed.
function endOfRefusal({ status }, purpose) {
  const [newest, until] = [session.account.uploads[0]?.id ?? "", Date.now() + 60000];
  if (!status) return ({ uploads }) => uploads[0]?.id > newest; // only the answer was lost
  if (status === 403 && purpose === "submit") return (account) => account.entries_open;
  return () => status === 429 && Date.now() >= until;
}

async function send(file, purpose) {
  if (session.isSending) return;
  clearTry();
  showEarlierTries();
  const { max_upload } = session.account;
  if (file.size > max_upload) return notSent(`${file.name} takes ${size(file.size)}, and the league's limit is ${size(max_upload)}.`);
  session.isSending = true;
  notSent("");
  Object.assign(byId("sending"), { hidden: false, value: 0 });
  bringIntoView(byId("sending"));
  const opponent = purpose === "try" && { opponent: byId("opponent").value };
  const path = `uploads?${new URLSearchParams({ purpose, ...opponent, filename: file.name })}`;
  const answer = await forSession(sendFile(path, session.token, file, (share) => (byId("sending").value = share))).catch((error) => error);
  session.isSending = false;
  byId("sending").hidden = true;
  if (!answer?.id) {
    notSent(answer?.status ? answer.message : BROKE_OFF, endOfRefusal(answer ?? {}, purpose));
    if (!answer?.status && file === byId("file").files[0]) byId("file").value = ""; // it may have changed on the way
  } else if (opponent) {
    followTry(answer);
    keepInView(byId("try"));
  } else {
    session.account.uploads = [answer, ...session.account.uploads.filter(({ id }) => id !== answer.id)];
    showReports();
  }
  await (opponent ? listTries().catch(() => {}) : look());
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

// A small file is up before the second click of a double click, and by then the page has moved under the pointer.
let lastClickSent = false;
for (const kind of ["mousedown", "click"]) {
  const ignoreSecondClick = (event) => {
    if (event.detail < 2) lastClickSent = event.target.matches("#send button, #sending-draft button");
    if (event.detail < 2 || !lastClickSent) return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener(kind, ignoreSecondClick, { capture: true });
}
