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
  const news = is_to_stop && isUnderWay(task) ? "It stops after the present game or bot." : words;
  const title = element("b", "", isolated(titleOf(task)));
  return element(
    "article",
    "task",
    element("p", "", title, " ", badge(STAGE_TONES[stage], stage), element("small", "", ` ${moment(asked)}`)),
    ...(stage === "running" ? [bar(...(progress ?? []))] : []),
    element("p", "said", news, ...(night ? [" ", nightLink(night, "See the results.")] : [])),
    ...(task.order.kind === "import" && stage === "done" ? [element("p", "facts", "The last import's report is under People.")] : []),
    ...(isUnderWay(task) && !is_to_stop ? [button("Stop", titleOf(task), stop)] : []),
  );
}

function nightCard({ id, series_over, series_expected }) {
  const title = element("p", "", element("b", "", nightLink(id, `Night ${id}`)), " ", badge("live", "playing"));
  const words = `${series_over} of ${series_expected} series are over.`;
  return element("article", "task", title, bar(series_over, series_expected), paragraph(words));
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
  if (tasks[0]?.stage === "failed" && partInHand() === "todo") watched.add(tasks[0].id);
  const isNews = (task) => isUnderWay(task) || task.stage === "failed" || task === tasks[0];
  const shown = tasks.filter((task) => watched.has(task.id) && isNews(task));
  const isOurs = shown.some(({ order, stage }) => stage === "running" && ["play", "resume"].includes(order.kind));
  const others = nights.filter((night) => night.status === "unfinished" && night_running && !isOurs);
  byId("work").hidden = !shown.length && !others.length;
  draw(byId("under-way"), [others, shown], () => [...others.map(nightCard), ...shown.map(taskCard)]);
}

function showChecklist() {
  const item = ({ state, title, detail, place }) => {
    const heading = element("b", "", place ? link(`#${place}`, title) : title, element("span", "unseen", `: ${state}`));
    return element("li", STEP_STATES[state], heading, element("span", "said", detail));
  };
  draw(byId("checklist"), overview.checklist, (steps) => steps.map(item));
  const ended = overview.tasks.filter((task) => !isUnderWay(task));
  byId("earlier").hidden = !ended.length;
  draw(byId("ended"), ended, () => ended.map(taskCard));
}

async function abandon(id) {
  const loss = "It will count for nothing, and its record stays public. This cannot be undone.";
  if (await confirmed(`Abandon night ${id}?`, [loss], "Abandon")) await ask("abandon", { night: id });
}

const abandonButton = (id) => button("Abandon", id, () => abandon(id));

function nightRow({ id, format, status: state, practice, entrants, series_over, series_expected, leaders }, isPlaying) {
  const isUnfinished = state === "unfinished";
  const facts = [format.replace("-", " "), ...(practice ? ["practice"] : []), counted(entrants, "bot")];
  if (isUnfinished) facts.push(`${series_over} of ${series_expected} series`);
  const winners = leaders.length && state === "finished" ? [" · won by ", isolated(leaders.slice(0, 3).join(", "))] : [];
  const label = badge(state === "finished" ? "" : "odd", isUnfinished && isPlaying ? "playing" : state);
  const resume = button("Resume", id, () => order(ask("tasks", { kind: "resume" })), "primary");
  const controls = isUnfinished && !isPlaying ? [resume, abandonButton(id)] : [];
  return listRow(nightLink(id), [label], [facts.join(" · "), ...winners], ...controls);
}

function showNights() {
  const { nights, night_running, announced, next_night } = overview;
  byId("coming").textContent = next_night ?? "No night is scheduled.";
  draw(byId("night-list"), [nights, night_running, announced], () => [
    ...(announced ? [listRow(announced, [badge("odd", "announced")], [], abandonButton(announced))] : []),
    ...nights.map((night) => nightRow(night, night_running)),
    ...(nights.length || announced ? [] : [element("li", "facts", "None has been played yet.")]),
  ]);
}

function showExaminees() {
  const entered = people.filter((one) => one.digest && !one.house && !one.withdrawn);
  const ticked = new Set(new FormData(byId("exam")).getAll("only"));
  const box = (person) => {
    const { bot, extension } = person;
    const input = Object.assign(element("input"), { type: "checkbox", name: "only", value: bot, checked: ticked.has(bot) });
    return element("label", "tick", input, isolated(fullName(person)), extension ? badge("odd", "more time") : "");
  };
  draw(byId("examinees"), entered, () => entered.toSorted((a, b) => Boolean(b.extension) - Boolean(a.extension)).map(box));
}

function roughly(microseconds) {
  const minutes = Math.round(microseconds / 6e7);
  if (minutes < 1) return "less than a minute";
  return `about ${minutes < 120 ? counted(minutes, "minute") : counted(Math.round(minutes / 60), "hour")}`;
}

async function start(what, wanted, form) {
  const play = { kind: "play", skip_stuck_uploads: byId("play").elements.skip.checked, ...wanted };
  const sentences = [];
  if (overview.announced) {
    sentences.push(`Night ${overview.announced} is announced, and is played as it was announced.`);
  } else {
    const { bots, games, wall_us, unmeasured, waiting_uploads } = await ask("forecast", play);
    sentences.push(`${counted(bots, "bot")} play about ${counted(games, "game")}. That takes ${roughly(wall_us)}.`);
    if (unmeasured) sentences.push(`It may well be less: the speed of ${counted(unmeasured, "bot")} is not known yet.`);
    if (waiting_uploads) sentences.push(`Before that, ${counted(waiting_uploads, "upload")} will be checked.`);
  }
  sentences.push("Its results are signed and public, for good. You may close this page meanwhile.");
  if (!(await confirmed(`Start ${what}?`, sentences, "Start"))) return;
  await order(ask("tasks", play));
  form.reset();
}

onSubmit("play", (form) => start("a night", { practice: form.elements.practice.checked }, form));
onSubmit("exam", (form) => {
  const only = new FormData(form).getAll("only");
  return start(`an exam for ${only.length ? counted(only.length, "entrant") : "everyone"}`, { exam: true, only }, form);
});
