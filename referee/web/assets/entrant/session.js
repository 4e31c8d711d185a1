// Who is signed in on the entrant's page, and how its parts ask the server and tell of trouble.
"use strict";

// All that the page knows of one entrant hangs on this, and so goes when they do.
let session = null;

// An answer that comes after its asker has left is never given.
const forSession = (answer, asker = session) => answer.finally(() => session === asker || new Promise(() => {}));

function ask(path, body, read = (response) => response.json()) {
  return forSession(askApi(path, session.token, body).then(read)).catch((error) => {
    if (error.status === 401) signOut(error.message);
    throw error;
  });
}

const askText = (path) => ask(path, undefined, (response) => response.text());

function tell(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
  byId(id).hidden = !text;
}

// Leaves the place alone while `facts` are the same, so that a reader keeps their focus and selection.
function draw(id, facts, make) {
  const latest = JSON.stringify(facts);
  if (session.drawn[id] !== latest) byId(id).replaceChildren(...make());
  session.drawn[id] = latest;
}

// Trouble is told where the reader is: the line at the top stays in sight.
function act(action) {
  return async (event) => {
    event.preventDefault();
    tell("trouble", "");
    try {
      await action(event);
    } catch (error) {
      tell("trouble", error.message);
    }
  };
}

const on = (id, kind, action) => byId(id).addEventListener(kind, act(action));
const link = (href, ...children) => Object.assign(element("a", "", ...children), { href });
const button = (action, ...children) => Object.assign(element("button", "", ...children), { type: "button", onclick: act(action) });

function saveFile(file) {
  const address = URL.createObjectURL(file);
  Object.assign(link(address), { download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60000);
}
