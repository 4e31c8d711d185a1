// The entrant's page. The token stays in this tab, and travels only in a header.
"use strict";

const API = "api/v1";
const NO_ANSWER = "The server does not answer. Try again in a moment.";

let token = sessionStorage.getItem("token");
let account = null;
let nextLook = null;

function complain(text) {
  byId("trouble").textContent = text;
  byId("trouble").hidden = !text;
}

function signOut() {
  sessionStorage.removeItem("token");
  account = null;
  for (const id of ["send", "output", "logs", "log"]) byId(id).hidden = true;
  byId("uploads").replaceChildren();
  byId("sign-in").hidden = false;
}

async function get(path) {
  const response = await fetch(`${API}/${path}`, {
    headers: { Authorization: `Bearer ${encodeURIComponent(token)}` },
    redirect: "error",
  }).catch(() => Promise.reject(new Error(NO_ANSWER)));
  if (response.status === 401) signOut();
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? NO_ANSWER);
  return response;
}

function showAccount() {
  const { name, digest, entries_open, entries_close, max_upload, uploads } = account;
  const closing = entries_close && new Date(entries_close.replace(" ", "T")).toLocaleString();
  byId("heading").textContent = name;
  byId("standing").textContent = [
    digest ? `Version ${digest.slice(0, 12)} is entered.` : "Nothing is entered yet.",
    closing ? `Entries ${entries_open ? "close" : "closed"} at ${closing}.` : "",
  ].join(" ");
  byId("limit").textContent = size(max_upload);
  byId("send").querySelector("[value=submit]").disabled = !entries_open;
  byId("uploads").replaceChildren(...uploads.map((upload, index) => uploadReport(upload, index === 0)));
  byId("sign-in").hidden = true;
  byId("send").hidden = byId("output").hidden = false;
}

async function look() {
  clearTimeout(nextLook);
  try {
    const latest = await (await get("me")).json();
    if (byId("trouble").textContent === NO_ANSWER) complain("");
    sessionStorage.setItem("token", token);
    if (JSON.stringify(latest) !== JSON.stringify(account)) {
      account = latest;
      showAccount();
    }
  } catch (error) {
    complain(error.message);
  }
  const open = account?.uploads.find((upload) => upload.stage !== "done");
  if (open) nextLook = setTimeout(look, open.night_running ? 5000 : 700);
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
  request.onloadend = () => {
    byId("sending").hidden = true;
    byId("send").inert = false;
    complain(request.status === 202 ? "" : (request.response?.error ?? "The upload broke off. Send it again."));
    look();
  };
  byId("sending").hidden = false;
  byId("send").inert = true;
  request.send(file);
}

async function listLogs() {
  const { logs } = await (await get("logs")).json();
  byId("logs").replaceChildren(...logs.map((log) => new Option(`${log.path} · ${log.opponent} · ${log.reason}`, log.path)));
  byId("logs").hidden = byId("log").hidden = !logs.length;
  if (logs.length) await showLog();
  else byId("logs-note").textContent = "It has printed nothing in any published game.";
}

async function showLog() {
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
on("send", "submit", (event) => send(byId("file").files[0], event.submitter.value));
on("list-logs", "click", listLogs);
on("logs", "change", showLog);
if (token) look();
