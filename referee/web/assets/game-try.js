// A private try on the game's page: game.html?try/ID/NUMBER. Only its sender's token opens it.
"use strict";

const TRY_TROUBLES = {
  401: "A try is private, and this tab is not signed in as its sender. Sign in on your own page, and open the game there.",
  404: "This try has expired, or was sent with another token. Tries are kept only for a while: try your bot again.",
};

async function askAboutTry(path) {
  const token = sessionStorage.getItem("token");
  if (!token) throw new Error(TRY_TROUBLES[401]);
  return askApi(path, token).catch((error) => Promise.reject(new Error(TRY_TROUBLES[error.status] ?? error.message)));
}

async function showTry({ id, number }) {
  const path = `uploads/${id}/games/${number}`;
  const { game, output } = await (await askAboutTry(path)).json();
  // The sender takes each side in turn. Names do not tell, since the opponent may be their own entry.
  new Viewer({ game, output, near: (number - 1) % game.bots.length });
  byId("disputed").textContent = "Go to the forfeit"; // nobody disputes a try
  byId("download").href = "#";
  byId("download").addEventListener("click", (event) => {
    event.preventDefault();
    saveReplay(path, number).catch(({ message }) => showTrouble(message));
  });
}

// A link cannot carry the token.
async function saveReplay(path, number) {
  const href = URL.createObjectURL(await (await askAboutTry(`${path}/replay`)).blob());
  Object.assign(element("a"), { href, download: `game-${number}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
