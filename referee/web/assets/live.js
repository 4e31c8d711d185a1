// Keeps a page up to date. An unchanged page costs the server one comparison of ETags.
"use strict";

const MILLISECONDS_BETWEEN_LOOKS = 2000;
let shownVersion = null;

// Changes only what differs, so that a reader keeps their selection and their place in a wide table.
function bringInLine(shown, latest) {
  if (shown.nodeName === "DETAILS") latest.open = shown.open;
  if (shown.isEqualNode(latest)) return;
  const isAlike =
    shown.cloneNode(false).isEqualNode(latest.cloneNode(false)) &&
    shown.childNodes.length === latest.childNodes.length;
  if (!isAlike) return shown.replaceWith(latest.cloneNode(true));
  [...shown.childNodes].forEach((child, index) => bringInLine(child, latest.childNodes[index]));
}

async function update() {
  const response = await fetch(location.pathname, { cache: "no-cache", signal: AbortSignal.timeout(20000) });
  if (!response.ok) throw new Error(response.statusText);
  const text = await response.text();
  if (text === shownVersion) return;
  shownVersion = text;
  const latest = new DOMParser().parseFromString(text, "text/html");
  for (const part of [".masthead", "main", "#stale"]) {
    if (latest.querySelector(part)) bringInLine(document.querySelector(part), latest.querySelector(part));
  }
}

async function look() {
  if (!document.hidden) {
    document.getElementById("offline").hidden = await update().then(() => true, () => false);
  }
  setTimeout(look, MILLISECONDS_BETWEEN_LOOKS);
}

setTimeout(look, MILLISECONDS_BETWEEN_LOOKS);
