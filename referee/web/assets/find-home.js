// A static host shows 404.html at any address, so its links must be aimed at the folder that has the catalogue.
"use strict";

async function findHome() {
  const folders = location.protocol === "file:" ? [] : location.pathname.split("/").slice(0, -1);
  for (; folders.length; folders.pop()) {
    const top = `${location.origin}${folders.join("/")}/`;
    const catalogue = await fetch(`${top}nights/index.json`).then((answer) => answer.json()).catch(() => null);
    if (!catalogue?.nights) continue;
    for (const name of ["href", "src"]) {
      for (const each of document.querySelectorAll(`[${name}]`)) each.setAttribute(name, top + each.getAttribute(name));
    }
    return;
  }
}

findHome();
