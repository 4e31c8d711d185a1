// The checklist, the work that is under way, and the nights.

const STEP_STATES = { done: "passed", "to do": "open", trouble: "failed" };
const STAGE_TONES = { waiting: "odd", running: "live", done: "", failed: "bad", stopped: "odd" };

let overview = null;
const watched = new Set(); // tasks that were seen under way in this part of the page, and so stay when they end

const isUnderWay = ({ stage }) => stage === "waiting" || stage === "running";
const nightLink = (id, text = id) => link(`nights/${id}/index.html`, text);

function titleOf({ order, filename }) {
  if (order.kind === "import") return `Import of ${filename}`;
  if (order.kind === "house") return `House bot ${order.name}`;
  if (order.kind === "resume") return "The unfinished night";
  return order.exam ? "Exam" : order.practice ? "Practice night" : "Night";
}

function bar(done, total) {
  return Object.assign(element("progress"), total ? { value: done, max: total } : {}, { ariaLabel: "Progress" });
}

function taskCard(task) {
  const { id, stage, words, progress, night, asked, is_to_stop } = task;
  const stop = () => ask(`tasks/${id}/stop`, {});
  return element(
    "article",
    "task",
    element("p", "", element("b", "", isolated(titleOf(task))), " ", badge(STAGE_TONES[stage], stage), element("small", "", ` ${moment(asked)}`)),
    ...(stage === "running" ? [bar(...(progress ?? []))] : []),
    element("p", "said", is_to_stop && isUnderWay(task) ? "It stops after the present game or bot." : words, ...(night ? [" ", nightLink(night, "See the results.")] : [])),
    ...(task.order.kind === "import" && stage === "done" ? [element("p", "facts", "The last import's report is under People.")] : []),
    ...(isUnderWay(task) && !is_to_stop ? [button("Stop", titleOf(task), stop)] : []),
  );
}

function nightCard({ id, series_over, series_expected }) {
  const title = element("p", "", element("b", "", nightLink(id, `Night ${id}`)), " ", badge("live", "playing"));
  return element("article", "task", title, bar(series_over, series_expected), paragraph(`${series_over} of ${series_expected} series are over.`));
}

async function order(task) {
  watched.add((await task).task.id);
  byId("work").hidden = false;
  byId("work").scrollIntoView({ block: "nearest" });
}

async function lookAtStatus() {
  overview = await ask("status");
  const { tasks, nights, night_running } = overview;
  for (const task of tasks.filter(isUnderWay)) watched.add(task.id);
  const shown = tasks.filter((task, index) => isUnderWay(task) || (index === 0 && (watched.has(task.id) || (task.stage === "failed" && partInHand() === "todo"))));
  const isOurs = shown.some(({ order, stage }) => stage === "running" && ["play", "resume"].includes(order.kind));
  const others = nights.filter((night) => night.status === "unfinished" && night_running && !isOurs);
  byId("work").hidden = !shown.length && !others.length;
  draw(byId("under-way"), [others, shown], () => [...others.map(nightCard), ...shown.map(taskCard)]);
}

function showChecklist() {
  const item = ({ state, title, detail, place }) =>
    element("li", STEP_STATES[state], element("b", "", place ? link(`#${place}`, title) : title, element("span", "unseen", `: ${state}`)), element("span", "said", detail));
  draw(byId("checklist"), overview.checklist, (steps) => steps.map(item));
  const ended = overview.tasks.filter((task) => !isUnderWay(task));
  byId("earlier").hidden = !ended.length;
  draw(byId("ended"), ended, () => ended.map(taskCard));
}

async function abandon(id) {
  const loss = "It will count for nothing, and its record stays public. This cannot be undone.";
  if (await confirmed(`Abandon night ${id}?`, [loss], "Abandon")) await ask("abandon", { night: id });
}

function nightRow({ id, format, status: state, practice, entrants, series_over, series_expected, leaders }, isPlaying) {
  const isStopped = state === "unfinished" && !isPlaying;
  const facts = [format.replace("-", " "), practice && "practice", counted(entrants, "bot"), state === "unfinished" && `${series_over} of ${series_expected} series`];
  const actions = [button("Resume", id, () => order(ask("tasks", { kind: "resume" })), "primary"), button("Abandon", id, () => abandon(id))];
  return element(
    "li",
    "",
    element("div", "", element("b", "", nightLink(id)), " ", badge(state === "finished" ? "" : "odd", state === "unfinished" && isPlaying ? "playing" : state), element("p", "facts", facts.filter(Boolean).join(" · "), ...(leaders.length && state === "finished" ? [" · won by ", isolated(leaders.slice(0, 3).join(", "))] : []))),
    element("div", "actions", ...(isStopped ? actions : [])),
  );
}

function announcedRow(id) {
  return element("li", "", element("div", "", element("b", "", id), " ", badge("odd", "announced")), element("div", "actions", button("Abandon", id, () => abandon(id))));
}

async function showNights() {
  const { nights, night_running, announced, next_night } = overview;
  byId("coming").textContent = next_night ?? "No night is scheduled.";
  draw(byId("night-list"), [nights, night_running, announced], () => [
    ...(announced ? [announcedRow(announced)] : []),
    ...nights.map((night) => nightRow(night, night_running)),
    ...(nights.length || announced ? [] : [element("li", "facts", "None has been played yet.")]),
  ]);
}

function showExaminees() {
  const entered = people.filter((one) => one.digest && !one.house && !one.withdrawn);
  const ticked = new Set(new FormData(byId("exam")).getAll("only"));
  const box = ({ bot, name, extension }) =>
    element("label", "tick", Object.assign(element("input"), { type: "checkbox", name: "only", value: bot, checked: ticked.has(bot) }), isolated(name ? `${name} (${bot})` : bot), ...(extension ? [badge("odd", "more time")] : []));
  draw(byId("examinees"), entered, () => entered.toSorted((a, b) => Boolean(b.extension) - Boolean(a.extension)).map(box));
}

function roughly(microseconds) {
  const minutes = Math.round(microseconds / 6e7);
  return minutes < 1 ? "less than a minute" : `about ${minutes < 120 ? counted(minutes, "minute") : counted(Math.round(minutes / 60), "hour")}`;
}

async function start(what, wanted, form) {
  const play = { kind: "play", ...wanted };
  const sentences = [];
  if (overview.announced) {
    sentences.push(`Night ${overview.announced} is announced, and is played as it was announced.`);
  } else {
    const { bots, games, wall_us, waiting_uploads } = await ask("forecast", play);
    sentences.push(`${counted(bots, "bot")} play about ${counted(games, "game")}. That takes ${roughly(wall_us)}.`);
    if (waiting_uploads) sentences.push(`Before that, ${counted(waiting_uploads, "upload")} will be checked.`);
  }
  sentences.push("Its results are signed and public, for good. You may close this page meanwhile.");
  if (!(await confirmed(`Start ${what}?`, sentences, "Start"))) return;
  await order(ask("tasks", play));
  form.reset();
}

onSubmit("play", (form) => start("a night", { practice: form.elements.practice.checked, skip_stuck_uploads: form.elements.skip.checked }, form));
onSubmit("exam", (form) => {
  const only = new FormData(form).getAll("only");
  return start(`an exam for ${only.length ? counted(only.length, "entrant") : "everyone"}`, { exam: true, only, skip_stuck_uploads: byId("play").elements.skip.checked }, form);
});
