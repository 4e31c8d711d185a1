// The organiser's page. These are the tools that all its parts use.
"use strict";

let token = null;

const tell = (place, text) => Object.assign(place, { textContent: text, hidden: !text });
const paragraph = (text) => element("p", "", text);
const isolated = (text) => element("bdi", "", text);
const badge = (tone, text) => element("span", `badge ${tone}`, text);
const link = (href, text) => Object.assign(element("a", "", text), { href });
const moment = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const counted = (count, noun, plural = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

function signOutIfRefused(error) {
  if (error.status === 401) signOut(error.message);
  throw error;
}

const request = (path, body) => askApi(`organiser/${path}`, token, body).catch(signOutIfRefused);
const ask = async (path, body) => (await request(path, body)).json();

// The form's own bar shows how much has gone.
async function upload(path, query, form) {
  const [[file], bar] = [form.querySelector("[type=file]").files, form.querySelector("progress")];
  const address = `organiser/${path}?${new URLSearchParams([["filename", file.name], ...query])}`;
  return sendFile(address, token, file, (share) => (bar.value = share)).catch(signOutIfRefused);
}

// Leaves a place alone while nothing is new, and else gives the focus back to the control that had it.
function draw(place, value, parts) {
  const latest = JSON.stringify(value);
  if (latest === place.shown) return;
  place.shown = latest;
  const key = place.contains(document.activeElement) && document.activeElement.dataset.key;
  place.replaceChildren(...parts(value));
  if (key) [...place.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key)?.focus();
}

function table(headings, rows) {
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "tight", cell)));
  const body = element("tbody", "", ...rows.map((cells) => row("td", cells)));
  const scroller = element("div", "scroll", element("table", "", element("thead", "", row("th", headings)), body));
  return Object.assign(scroller, { tabIndex: 0 });
}

// One thing at a time for each form or panel, which also shows what went wrong with it.
async function busily(place, action) {
  if (place.ariaBusy === "true") return;
  const trouble = place.querySelector(":scope > .trouble");
  place.ariaBusy = true;
  tell(trouble, "");
  try {
    await action();
  } catch (error) {
    tell(trouble, error.message).scrollIntoView({ block: "nearest" });
  }
  place.ariaBusy = false;
  await look();
}

function onSubmit(id, action) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    busily(byId(id), () => action(byId(id), event.submitter));
  });
}

// `about` tells it from its namesakes, for a screen reader and for `draw`.
function button(text, about, action, className = "") {
  const made = Object.assign(element("button", className, text), { type: "button", ariaLabel: about ? `${text}: ${about}` : null });
  made.dataset.key = about || text;
  made.addEventListener("click", () => busily(made.closest(":has(> .trouble)"), () => action(made)));
  return made;
}

function confirmed(question, sentences, verb) {
  const dialog = byId("question");
  byId("question-title").textContent = question;
  byId("question-text").replaceChildren(...sentences.map(paragraph));
  Object.assign(byId("yes"), { textContent: verb, onclick: () => dialog.close("yes") });
  byId("no").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

function save(filename, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(element("a"), { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
