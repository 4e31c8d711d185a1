// The editor's part of the entrant's page: the choice of a starter and a file, and the state of the draft.
"use strict";

// By key. One that could not be saved outlives a change of language or of token here.
const drafts = new Map();

const editor = new CodeEditor(byId("code"), byId("lines"), (text) => {
  session.draft.edit(session.path, text);
  showDraftState();
});

const draftsKey = () => `draft/${byId("editor").dataset.league}/${session.account.id}`;

function fetchStarter(name) {
  const answer = fetch(`starters/${name}.json`).then((response) => response.json());
  return forSession(answer.catch(() => Promise.reject(new Error("The starters could not be loaded. Try again in a moment."))));
}

async function openEditor() {
  const { starters } = await fetchStarter("index");
  byId("language").replaceChildren(...starters.map(({ language, title }) => new Option(title, language)));
  byId("no-starter").hidden = starters.length > 0;
  const last = starters.find(({ language }) => language === storedText(draftsKey())) ?? starters[0];
  if (last) await openDraft(last.language);
  session.hasEditor = true;
}

async function openDraft(language) {
  const key = `${draftsKey()}/${language}`;
  session.wantedKey = key;
  try {
    if (!drafts.has(key)) drafts.set(key, new Draft(key, language, await fetchStarter(language)));
    if (session.wantedKey === key) showDraft(drafts.get(key));
  } finally {
    if (session.wantedKey === key) byId("language").value = session.draft?.language;
  }
}

function showDraft(draft) {
  session.draft = draft;
  const paths = [draft.main, ...Object.keys(draft.files).filter((path) => path !== draft.main).sort()];
  byId("path").replaceChildren(...paths.map((path) => new Option(path)));
  byId("writing").hidden = byId("keeping").hidden = byId("try-draft").hidden = byId("enter-draft").hidden = false;
  showFile(draft.main);
  showDraftState();
}

function showFile(path) {
  byId("path").value = session.path = path;
  editor.show(session.draft.files[path], path === session.draft.main ? /\bchoose\(/i : undefined);
}

function showDraftState() {
  const { hasRival, isSaved, isEdited, seen, key } = session.draft;
  const isKept = isSaved && seen === storedText(key);
  byId("rival").hidden = !hasRival;
  byId("start-again").disabled = !isEdited;
  byId("saved").classList.toggle("unsaved", isEdited && !isKept);
  const unsaved = hasRival || isSaved
    ? "This tab's draft is not saved."
    : "This browser cannot save your draft. Download it before you leave.";
  tell("saved", !isEdited ? "This is the starter, unchanged." : isKept ? "Your draft is saved in this browser." : unsaved);
}

// All that the entrant has written in this browser. It asks the server nothing, since that may be gone.
function ownDrafts() {
  const prefix = `${draftsKey()}/`;
  const open = [...drafts.values()].filter(({ key, isEdited }) => key.startsWith(prefix) && isEdited);
  const isOpen = (key) => open.some((draft) => draft.key === key && !draft.hasRival);
  const others = storedKeys().filter((key) => key.startsWith(prefix) && !isOpen(key));
  return [...open, ...others.map((key) => new Draft(key, key.slice(prefix.length), { files: {} }))];
}

function removeDrafts(unwanted) {
  for (const { key } of unwanted) {
    storeText(key, null);
    drafts.delete(key);
  }
}

// A way to the line that `text` complains of, if the upload was this draft.
function wayToError(upload, text) {
  const { draft } = session;
  const place = draft?.filename === upload.filename && placeOfError(text, Object.keys(draft.files));
  const go = () => {
    if (session.draft !== draft) showDraft(draft);
    byId("language").value = draft.language;
    if (session.path !== place.path) showFile(place.path);
    editor.goTo(place.line);
  };
  return place ? [element("p", "", button(go, `Go to line ${place.line} of ${place.path}`))] : [];
}

on("language", "change", () => {
  storeText(draftsKey(), byId("language").value);
  return openDraft(byId("language").value);
});
on("path", "change", () => showFile(byId("path").value));
on("download", "click", () => saveFile(session.draft.asFile()));
on("start-again", "click", () => {
  if (!confirm("Throw your draft away, and start again from the starter? This cannot be undone.")) return;
  session.draft.startAgain();
  showDraft(session.draft);
  byId("path").focus();
});
on("keep-draft", "click", () => {
  session.draft.save();
  showDraftState();
  byId("code").focus();
});
on("take-draft", "click", () => {
  session.draft.load();
  showDraft(session.draft);
  byId("code").focus();
});
// A phone would put its keyboard away if the code lost the focus.
byId("keys").addEventListener("mousedown", (event) => event.preventDefault());
on("keys", "click", ({ target }) => {
  const actions = { indent: () => editor.indent(true), outdent: () => editor.indent(false), undo: () => editor.undo() };
  if (target.matches("button")) (actions[target.value] ?? (() => editor.type(target.textContent)))();
});
addEventListener("storage", () => session?.draft && showDraftState());
addEventListener("beforeunload", (event) => [...drafts.values()].some((draft) => draft.isOnlyCopy) && event.preventDefault());
