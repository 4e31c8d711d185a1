// Tries on the entrant's page: the opponents, the place in the queue, the score, and each game in the viewer.
"use strict";

async function listTries() {
  const { tries, opponents, allowed } = await ask("tries");
  const chosen = byId("opponent").value || tries[0]?.opponent;
  const kindOf = ({ name, house }) => (house ? "House bots" : name === session.account.name ? "Your entry" : "Classmates");
  draw("opponent", opponents, () =>
    ["House bots", "Your entry", "Classmates"].flatMap((label) => {
      const options = opponents.filter((each) => kindOf(each) === label).map(({ name }) => new Option(name, name, false, name === chosen));
      return options.length ? [Object.assign(element("optgroup", "", ...options), { label })] : [];
    }),
  );
  byId("no-opponent").hidden = opponents.length > 0;
  byId("try-draft").disabled = byId("try-file").disabled = !opponents.length;
  byId("allow").checked = allowed;
  session.tries = tries;
  if (session.shownTry === undefined && tries.length) followTry(tries[0]);
  else showEarlierTries();
}

function scoreOf({ games, opponent, outcome }) {
  const score = tally(games) || (outcome && (outcome === "refused" ? outcome : "not played"));
  return ["Against ", element("bdi", "", opponent), score ? `: ${score}` : ""];
}

function whereTryStands(upload) {
  const { stage, ahead, night_running, delay, games, problem, silence } = upload;
  if (silence) return silence;
  if (stage === "done") return problem?.split("\n")[0] ?? "A try counts for nothing.";
  if (stage !== "waiting") return games.length ? "More games are being played." : "Your bot is being built and started.";
  return `Place ${ahead + 1} in the queue. ${night_running ? "A night is being played, and tries wait for its end." : (delay ?? "")}`;
}

function showEarlierTries() {
  const others = (session.tries ?? []).filter(({ id }) => id !== session.shownTry?.id);
  const reveal = (upload) => {
    followTry(upload);
    bringIntoView(byId("try"));
  };
  const row = (upload) => button(() => reveal(upload), element("span", "", ...scoreOf(upload)), " ", element("span", "facts", when(upload.received)));
  draw("tries", others, () => others.map(row));
  byId("earlier-tries").hidden = !others.length;
}

// A new frame each time, since a frame that moves on adds to the tab's history.
function watchGame(game) {
  session.watched = game.page;
  byId("viewer").replaceChildren(Object.assign(element("iframe"), { title: "The game", src: game.page }));
  tell("game-summary", game.summary);
  for (const each of byId("try-games").children) each.ariaPressed = each.value === game.page;
}

// A forfeit's cause is mostly at the end of what the bot printed.
async function showForfeit(upload, game) {
  const printed = await askText(game.log).catch(() => "");
  if (session?.shownTry?.id !== upload.id) return;
  const end = printed.trimEnd().split("\n").slice(-12).join("\n").slice(-2000);
  const cause = [...wayToError(upload, printed.slice(-16000)), ...(end ? [element("pre", "", end)] : [])];
  byId("try-cause").replaceChildren(element("p", "trouble", game.summary), ...cause);
  byId("try-cause").querySelector("pre")?.scrollTo(0, 1e6);
}

function showTry(upload) {
  session.shownTry = upload;
  session.tries = session.tries?.map((each) => (each.id === upload.id ? upload : each));
  byId("try").hidden = false;
  draw("score", [upload.id, upload.games.length, upload.outcome], () => scoreOf(upload));
  tell("try-state", whereTryStands(upload));
  byId("try-state").className = upload.problem ? "trouble" : "facts";
  byId("trying").hidden = upload.stage === "done";
  for (const game of upload.games.slice(byId("try-games").children.length)) {
    const choice = button(() => watchGame(game), `Game ${game.number} `, element("span", `badge ${RESULT_TONES[game.result]}`, game.result));
    byId("try-games").append(Object.assign(choice, { value: game.page, ariaPressed: false }));
    if (!session.watched) watchGame(game);
    const isForfeit = game.reason in FAULTS || /\bforfeit/.test(game.summary); // among three, play goes on after one
    if (game.result === "lost" && isForfeit && !session.hasCause) session.hasCause = showForfeit(upload, game);
  }
  if (upload.problem) byId("try-cause").replaceChildren(...causeOf(upload));
}

function clearTry() {
  for (const id of ["try-games", "try-cause", "viewer"]) byId(id).replaceChildren();
  for (const id of ["game-summary", "try-state"]) tell(id, "");
  draw("score", null, () => []);
  Object.assign(session, { shownTry: null, following: null, watched: null, hasCause: null });
  byId("try").hidden = true;
}

async function followTry(upload) {
  clearTry();
  const turn = (session.following = Symbol());
  showTry(upload);
  showEarlierTries();
  showReports();
  while (upload.stage !== "done") {
    await new Promise((resolve) => setTimeout(resolve, upload.night_running ? 5000 : upload.ahead > 1 || upload.silence ? 1000 : 250));
    if (session?.following !== turn) return;
    const news = await ask(`uploads/${upload.id}`).catch((error) =>
      error.status === 404
        ? { ...upload, silence: null, stage: "done", problem: "The league no longer has this try. Press Try again." }
        : { ...upload, silence: error.message },
    );
    if (session?.following !== turn) return;
    const isNews = news.problem || (news.games.length && !upload.games.length);
    showTry((upload = news));
    if (isNews) keepInView(byId("try"));
  }
}

on("allow", "change", async () => {
  const allowed = byId("allow").checked;
  await ask("tries/allow", { allowed }).catch((error) => {
    byId("allow").checked = !allowed;
    throw error;
  });
});
