// What `referee disputes` shows and does. The address names the dispute in hand: #3.

let disputes = [];

const inHand = () => disputes.find(({ number }) => `#${number}` === location.hash);

async function lookAtDisputes() {
  ({ disputes } = await ask("disputes"));
  const [dispute, open] = [inHand(), disputes.filter(({ status }) => status === "open").reverse()];
  const listed = dispute ? [] : [...open, ...disputes.filter(({ status }) => status !== "open")];
  byId("dispute-count").textContent = `${open.length} open, ${disputes.length - open.length} settled. Entrants file one on the page of its game.`;
  byId("weighing").hidden = !dispute;
  byId("answer").hidden = !["open", "refused"].includes(dispute?.status);
  showDisputes(byId("dispute-list"), listed, listEntry);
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
  const parts = await ask(`disputes/${number}`).then(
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

onSubmit("rerun", async () => {
  const { number } = inHand();
  const { reruns } = await ask(`disputes/${number}/rerun`, {});
  if (inHand()?.number === number) byId("reruns").replaceChildren(...reruns.map(rerunParts));
});

onSubmit("answer", async () => {
  const [{ number }, answer] = [inHand(), JSON.parse(byId("action").value)];
  const [{ text }] = byId("action").selectedOptions;
  if (answer.action !== "refuse" && !(await confirmed(`${text}?`, ["The ruling and its reason are published for good."], "Rule"))) return;
  await ask(`disputes/${number}/answer`, { ...answer, reason: byId("reason").value });
  if (inHand()?.number === number) byId("answer").reset();
  scrollTo(0, 0);
});
