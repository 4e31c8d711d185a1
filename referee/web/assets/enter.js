// The entrant's page.
"use strict";

const SIGNED_OUT = Object.fromEntries(["heading", "standing", "logs-note"].map((id) => [id, byId(id).textContent]));

let token = sessionStorage.getItem("token");
let account = null;
let nextLook = null;
let isSending = false;
let purposeOnceChosen = null;
let troubleIsOver = null; // given the account, whether the complaint has stopped being true

function complain(text, isOver = null) {
  byId("trouble").textContent = text;
  byId("trouble").hidden = !text;
  troubleIsOver = isOver;
}

function signOut() {
  sessionStorage.removeItem("token");
  clearTimeout(nextLook);
  token = account = purposeOnceChosen = null;
  for (const id of ["send", "own-feedback", "own-disputes", "output", "logs", "log", "watch", "sign-out"]) byId(id).hidden = true;
  for (const id of ["uploads", "feedback", "logs", "log", "receipt"]) byId(id).replaceChildren();
  showDisputes(byId("disputes"), []);
  for (const [id, text] of Object.entries(SIGNED_OUT)) byId(id).textContent = text;
  for (const id of ["sign-in", "send"]) byId(id).reset();
  byId("sign-in").hidden = false;
  byId("token").focus();
}

function get(path) {
  return askApi(path, token).catch((error) => {
    if (error.status === 401) signOut();
    throw error;
  });
}

function showAccount() {
  const { name, digest, withdrawn, entries_open, entries_close, max_upload, uploads } = account;
  const closing = entries_close && new Date(entries_close.replace(" ", "T")).toLocaleString();
  const absent = withdrawn ? "Your bot is withdrawn. Entering it again brings it back." : "Nothing is entered yet.";
  const entered = uploads.find((upload) => upload.receipt && upload.digest === digest);
  byId("heading").textContent = name;
  byId("standing").textContent = [
    digest ? `Version ${digest.slice(0, 12)} is entered.` : absent,
    closing ? `Entries ${entries_open ? "close" : "closed"} at ${closing}.` : "",
  ].join(" ");
  byId("receipt").replaceChildren(...(entered ? [receiptLink(entered, "Receipt for this version")] : []));
  byId("limit").textContent = size(max_upload);
  byId("send").querySelector("[value=submit]").disabled = !entries_open;
  byId("uploads").replaceChildren(...uploads.map((upload, index) => uploadReport(upload, index === 0)));
  byId("send").hidden = byId("output").hidden = byId("sign-out").hidden = false;
  if (!byId("sign-in").hidden) byId("file").focus();
  byId("sign-in").hidden = true;
}

// It takes the server a while, so it is not asked for at every look.
async function showFeedback() {
  const asker = token;
  const answer = get("feedback").then((response) => response.json());
  const { paragraphs, games } = await answer.catch((error) => ({ paragraphs: [error.message], games: [] }));
  if (token !== asker) return;
  const watch = ({ words, page, output }) => [
    element("p", "", `${words} `, Object.assign(element("a", "", "Watch"), { href: page })),
    ...(output ? [element("pre", "", output)] : []),
  ];
  byId("feedback").replaceChildren(...paragraphs.map((text) => element("p", "", text)), ...games.flatMap(watch));
  byId("own-feedback").hidden = false;
}

async function look() {
  const asker = token;
  try {
    const latest = await (await get("me")).json();
    if (token !== asker) return;
    if (troubleIsOver?.(latest)) complain("");
    sessionStorage.setItem("token", token);
    if (JSON.stringify(latest) !== JSON.stringify(account)) {
      account = latest;
      showAccount();
      if (latest.uploads.every((upload) => upload.stage === "done") || byId("own-feedback").hidden) showFeedback();
    }
    const { disputes } = await (await get("disputes")).json();
    if (token !== asker) return;
    showDisputes(byId("disputes"), disputes);
    byId("own-disputes").hidden = false;
  } catch (error) {
    complain(error.message, () => true);
  }
  const isBusy = account?.uploads.some((upload) => upload.stage !== "done" && !upload.night_running);
  clearTimeout(nextLook);
  if (token) nextLook = setTimeout(look, isBusy ? 700 : 5000);
}

// When the reason for which the server turned an upload away has passed.
function endOfRefusal(request) {
  if (request.status === 403) return (latest) => latest.entries_open;
  const until = Date.now() + 1000 * (Number(request.getResponseHeader("Retry-After")) || 60);
  return () => Date.now() >= until;
}

// Not fetch, which tells nothing of an upload's progress.
function send(file, purpose) {
  if (file.size > account.max_upload) {
    return complain(`${file.name} takes ${size(file.size)}, and the league's limit is ${size(account.max_upload)}.`);
  }
  const request = new XMLHttpRequest();
  request.open("POST", `${API}/uploads?${new URLSearchParams({ purpose, filename: file.name })}`);
  request.setRequestHeader("Authorization", `Bearer ${token}`);
  request.responseType = "json";
  request.upload.onprogress = (event) => (byId("sending").value = event.loaded / (event.total || 1));
  byId("sending").hidden = false;
  request.send(file);
  return new Promise((resolve) => {
    request.onloadend = () => {
      byId("sending").hidden = true;
      if (request.status !== 202) {
        complain(request.response?.error ?? "The upload broke off. Choose the file again, and send it.", endOfRefusal(request));
        if (!request.status) byId("file").value = ""; // it may have changed on the way
      }
      resolve(look());
    };
  });
}

// Chromium cannot read a file that has changed. Firefox can, but would send it cut to the size that it had.
async function isAsChosen(file) {
  let bytes = 0;
  const counter = new WritableStream({ write: (block) => void (bytes += block.length) });
  return file.stream().pipeTo(counter).then(() => bytes === file.size, () => false);
}

// After a change, a file has to be chosen again.
async function sendChosen(purpose) {
  if (isSending) return;
  isSending = true;
  try {
    const file = byId("file").files[0];
    if (file.size > account.max_upload || (await isAsChosen(file))) return await send(file, purpose);
    complain(`${file.name} has changed since you chose it. Choose it again, and it is sent.`);
    byId("file").value = "";
    purposeOnceChosen = purpose;
    byId("file").focus();
    if (navigator.userActivation?.isActive) byId("file").click();
  } finally {
    isSending = false;
  }
}

function logOption({ path, opponent, opponents, reason, winner, page }) {
  const result = winner === null ? "no winner" : opponents.includes(winner) ? "lost" : "won";
  const option = new Option(`${path} · against ${opponent} · ${result} · ${reason}`, path);
  option.dataset.page = page;
  return option;
}

async function listLogs() {
  const { logs } = await (await get("logs")).json();
  byId("logs").replaceChildren(...logs.map(logOption));
  byId("logs").hidden = byId("log").hidden = byId("watch").hidden = !logs.length;
  byId("logs-note").textContent = logs.length ? SIGNED_OUT["logs-note"] : "It has printed nothing in any published game.";
  if (logs.length) await showLog();
}

async function showLog() {
  byId("watch").href = byId("logs").selectedOptions[0].dataset.page;
  byId("log").textContent = await (await get(`logs/${byId("logs").value}`)).text();
}

function on(id, kind, action) {
  byId(id).addEventListener(kind, async (event) => {
    event.preventDefault();
    complain("");
    try {
      await action(event);
    } catch (error) {
      complain(error.message);
    }
  });
}

on("sign-in", "submit", () => {
  token = byId("token").value.trim();
  return look();
});
on("send", "submit", (event) => sendChosen(event.submitter.value));
on("file", "change", () => {
  const purpose = purposeOnceChosen;
  purposeOnceChosen = null;
  if (purpose && byId("file").files.length) return sendChosen(purpose);
});
on("sign-out", "click", signOut);
// A small file is up before the second click of a double click.
byId("send").addEventListener("click", (event) => event.detail > 1 && event.target.matches("button") && event.preventDefault());
on("renew-feedback", "click", showFeedback);
on("list-logs", "click", listLogs);
on("logs", "change", showLog);
byId("token").disabled = false; // Until now, Enter would have sent the form nowhere.
if (token) look();
