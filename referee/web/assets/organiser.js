// The organiser's page: what `referee disputes` shows and does. The address names the dispute in hand: #3.
"use strict";

const MILLISECONDS_BETWEEN_LOOKS = 5000;
const SIGNED_OUT = byId("standing").textContent;

let token = sessionStorage.getItem("organiser-token");
let disputes = [];

const inHand = () => disputes.find(({ number }) => `#${number}` === location.hash);
const tell = (place, text) => Object.assign(place, { textContent: text, hidden: !text });

async function ask(path, body) {
  try {
    return await (await askApi(`organiser/disputes${path}`, token, body)).json();
  } catch (error) {
    if (error.status === 401) {
      signOut();
      tell(byId("trouble"), error.message);
    }
    throw error;
  }
}

function signOut() {
  sessionStorage.removeItem("organiser-token");
  [token, disputes] = [null, []];
  byId("sign-in").reset();
  show();
}

async function look() {
  const asker = token;
  try {
    const latest = await ask("");
    if (token !== asker) return;
    sessionStorage.setItem("organiser-token", token);
    disputes = latest.disputes;
    tell(byId("trouble"), "");
    show();
  } catch (error) {
    tell(byId("trouble"), error.message);
  }
}

function show() {
  const [dispute, open] = [inHand(), disputes.filter(({ status }) => status === "open").reverse()];
  const listed = dispute ? [] : [...open, ...disputes.filter(({ status }) => status !== "open")];
  byId("standing").textContent = token ? `${open.length} open, ${disputes.length - open.length} settled.` : SIGNED_OUT;
  byId("sign-in").hidden = Boolean(token);
  byId("sign-out").hidden = !token;
  byId("weighing").hidden = !dispute;
  byId("answer").hidden = !["open", "refused"].includes(dispute?.status);
  showDisputes(byId("disputes"), listed, listEntry);
  const isAnother = byId("weighing").dataset.number !== `${dispute?.number}`;
  byId("weighing").dataset.number = dispute?.number;
  if (isAnother) takeUp(dispute);
  if (showDisputes(byId("chosen"), dispute ? [dispute] : []) && dispute) showEvidence(dispute);
}

function listEntry(dispute) {
  const link = Object.assign(element("a", "", "See the evidence"), { href: `#${dispute.number}` });
  return element("div", "panel", disputeCard(dispute), element("p", "onward", link));
}

function takeUp(dispute) {
  for (const id of ["evidence", "reruns"]) byId(id).replaceChildren();
  for (const trouble of byId("weighing").querySelectorAll(".trouble")) tell(trouble, "");
  byId("answer").reset();
  if (!dispute) return;
  const bots = [dispute.bot, ...dispute.opponents];
  const choice = (words, action, bot) => new Option(words, JSON.stringify({ action, bot }));
  byId("action").replaceChildren(
    new Option("Choose…", ""),
    choice("Refuse it", "refuse"),
    choice("Void the game, and play it again", "void"),
    ...bots.map((bot) => choice(`Award the game to ${bot}`, "award", bot)),
    ...bots.map((bot) => choice(`Disqualify ${bot} from the night`, "disqualify", bot)),
  );
  scrollTo(0, 0);
}

function table(headings, rows) {
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "tight", cell)));
  const body = element("tbody", "", ...rows.map((cells) => row("td", cells)));
  return element("div", "scroll", element("table", "", element("thead", "", row("th", headings)), body));
}

const time = (us) => (us === null ? "–" : duration(us));

function evidenceParts({ dispute, game, night, verdict, times, logs }) {
  const verified = ({ ok, summary, findings }) => [
    element("li", { true: "passed", false: "failed", null: "unchecked" }[ok], summary),
    ...findings.map((finding) => element("li", "failed", finding)),
  ];
  const checks = [element("h3", "", "Checked from the files"), element("ul", "steps", ...[game, night].flatMap(verified))];
  if (!game.ok) return checks;
  const timesOf = (row) => [row.charged_us, row.allowed_us, row.wall_us, row.host_us, row.cpu_us].map(time);
  const rows = times.map((row) => [row.move || "start", ...timesOf(row), row.bot, row.played]);
  return [
    ...checks,
    element("h3", "", "The verdict as it was played, and any ruling"),
    ...verdict.map((paragraph) => element("p", "", paragraph)),
    element("h3", "", "The move in question, and the slowest"),
    table(["Move", "Charged", "Had", "Wall", "Host", "CPU", "Bot", "Played"], rows),
    ...logs.flatMap(({ bot, text, is_whole }) => [
      element("h3", "", `${is_whole ? "What" : "The end of what"} ${bot} printed`),
      element("pre", "", text),
    ]),
    ...(logs.length ? [] : [element("h3", "", `${dispute.bot} printed nothing in this game`)]),
  ];
}

async function showEvidence({ number }) {
  if (!byId("evidence").hasChildNodes()) byId("evidence").append(element("p", "facts", "Verifying the game and its night…"));
  const parts = await ask(`/${number}`).then(
    ({ evidence }) => evidenceParts(evidence),
    (error) => [element("p", "trouble", error.message)],
  );
  if (inHand()?.number === number) byId("evidence").replaceChildren(...parts);
}

function rerunParts({ bot, seat, summary, steps, output }) {
  const said = ({ move, fault, charged_us }) => [[move, fault].filter(Boolean).join(", ") || "ready", time(charged_us)];
  const rows = steps.map((step) => [step.number || "start", ...said(step.old), ...said(step.new)]);
  const details = [table(["Move", "Then", "Time", "Now", "Time"], rows), ...(output ? [element("pre", "", output)] : [])];
  return element("details", "", element("summary", "", element("bdi", "", bot), `, seat ${seat}: ${summary}`), ...details);
}

// One thing at a time for each form, which also shows what went wrong with it.
function onSubmit(form, action) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [button, trouble] = [form.querySelector("button"), form.querySelector(".trouble")];
    form.ariaBusy = button.disabled = true;
    tell(trouble, "");
    await action(inHand().number).catch((error) => tell(trouble, error.message));
    form.ariaBusy = button.disabled = false;
  });
}

onSubmit(byId("rerun"), async (number) => {
  const { reruns } = await ask(`/${number}/rerun`, {});
  if (inHand()?.number === number) byId("reruns").replaceChildren(...reruns.map(rerunParts));
});
onSubmit(byId("answer"), async (number) => {
  const answer = JSON.parse(byId("action").value);
  const [{ text }] = byId("action").selectedOptions;
  if (answer.action !== "refuse" && !confirm(`${text}? The ruling and its reason are published for good.`)) return;
  await ask(`/${number}/answer`, { ...answer, reason: byId("reason").value });
  if (inHand()?.number === number) byId("answer").reset();
  await look();
  scrollTo(0, 0);
});
byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  token = byId("token").value.trim();
  look();
});
byId("sign-out").addEventListener("click", signOut);
addEventListener("hashchange", show);
setInterval(() => token && !document.hidden && look(), MILLISECONDS_BETWEEN_LOOKS);
byId("token").disabled = false; // Until now, Enter would have sent the form nowhere.
if (token) look();
