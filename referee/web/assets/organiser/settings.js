// The house bots, and the settings in league.toml. Only what was changed in the form is sent.

const WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];

let saved = null; // the form's values when it was filled
let samples = {};

const field = (name) => byId("settings-form").elements[name];
const namedFields = () => [...byId("settings-form").querySelectorAll("[name*='.']")];

function typed({ value, name }) {
  const text = value.trim();
  if (name === "season.name" || name === "night.challenger") return text || null;
  return /^\d+$/.test(text) ? Number(text) : ({ "": null, true: true, false: false }[text] ?? (text || null));
}

function formValues() {
  const values = Object.fromEntries(namedFields().map((each) => [each.name, each.disabled ? null : typed(each)]));
  const days = new FormData(byId("settings-form")).getAll("day");
  const [hour, minute] = field("time").value.split(":").map(Number);
  values["schedule.cron"] = days.length ? `${minute} ${hour} * * ${days.join(",")}` : null;
  const closings = { before: `${field("before").value.trim()} before`, at: field("at").value.replace("T", " ") };
  values["entries.close"] = closings[field("closing").value] ?? null;
  return values;
}

function formMarks() {
  const share = (percent) => +(percent.value / 100).toFixed(6);
  const scale = ({ points, from, to }) => (points.value ? { points: points.valueAsNumber, from: share(from), to: share(to) } : null);
  return Object.fromEntries([...byId("marks").children].map((row) => [row.dataset.bot, scale(row.elements)]));
}

function changed(now, before) {
  const differs = ([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name] ?? null);
  return Object.fromEntries(Object.entries(now).filter(differs));
}

// Shows only the fields that the other choices leave a meaning.
function showFittingFields() {
  const hasDays = new FormData(byId("settings-form")).has("day");
  const choices = [field("night.format").value, `close-${field("closing").value}`, hasDays && "days"];
  for (const part of byId("settings-form").querySelectorAll("[data-for]")) {
    part.hidden = !part.dataset.for.split(" ").some((word) => choices.includes(word));
    for (const input of part.querySelectorAll("input")) input.disabled = part.hidden;
  }
}

// What the form cannot hold is shown in words, and stays in the file unless its field is changed.
function fillTimes(values) {
  const given = (name) => (/^(none)?$/i.test(values[name] ?? "") ? "" : values[name]);
  const [cron, close, until] = ["schedule.cron", "entries.close", "schedule.until"].map(given);
  const [, minute, hour, list] = cron.toUpperCase().match(/^(\d+) +(\d+) +\* +\* +([A-Z0-7,]+)$/) ?? [];
  const days = list?.split(",").map((day) => WEEKDAYS[day % 7] ?? day) ?? [];
  for (const box of field("day")) box.checked = days.includes(box.value);
  field("time").value = list ? `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` : "19:00";
  const [, before] = close.match(/^(.*?)\s*before$/i) ?? [];
  field("before").value = before ?? "2h";
  field("at").value = before ? "" : close.replace(" ", "T").replace(/^[\d-]{10}$/, "$&T23:59");
  field("closing").value = before ? "before" : field("at").value ? "at" : "";
  const unfit = [
    cron && !list && `the schedule "${cron}"`,
    close && !field("closing").value && `the closing time "${close}"`,
    until && !field("schedule.until").value && `the last day "${until}"`,
  ].filter(Boolean);
  tell(byId("own-times"), unfit.length && `league.toml has ${unfit.join(" and ")}, which stays unless you choose another here.`);
  return Boolean(cron || close || until);
}

function fillSettings({ values, marks, samples: offered }) {
  samples = offered;
  for (const each of namedFields()) {
    const value = values[each.name] ?? "";
    if (each.options && ![...each.options].some((option) => option.value === value)) each.add(new Option(value));
    each.value = each.type === "number" && value === "none" ? "" : value;
  }
  const hasTimes = fillTimes(values);
  showFittingFields();
  saved = { values: formValues(), scales: marks };
  if (!hasTimes) field("schedule.timezone").value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
  byId("marks").replaceChildren();
  showHouse();
  saved.marks = formMarks();
}

function markRow(bot) {
  const row = byId("mark-row").content.firstElementChild.cloneNode(true);
  const { points = "", start = 0, end = 1 } = saved.scales[bot] ?? {};
  row.dataset.bot = row.querySelector("legend").textContent = bot;
  const shown = { points, from: +(100 * start).toFixed(4), to: +(100 * end).toFixed(4) };
  for (const [name, value] of Object.entries(shown)) row.elements[name].value = value;
  return row;
}

async function withdrawHouseBot(bot) {
  const effects = ["It is left out of later nights and exams. Its results stay."];
  if (Object.hasOwn(saved.scales, bot)) effects.push("It has points under Marks. Empty those before the next exam.");
  if (await confirmed(`Withdraw ${bot}?`, effects, "Withdraw")) await ask("people/withdraw", { bot });
}

function houseRow(bot, isIn, isComing) {
  const about = [Object.hasOwn(samples, bot) ? samples[bot] : "Your own."];
  if (isIn) return listRow(bot, [badge("", "house bot")], about, button("Withdraw", bot, () => withdrawHouseBot(bot)));
  const add = button("Add", bot, () => isComing || order(ask("tasks", { kind: "house", name: bot })), "primary");
  return listRow(bot, [isComing && badge("odd", "being checked")], about, add);
}

// Rows of marks are only ever added, so that nothing typed is lost.
function showHouse() {
  if (!saved) return;
  const house = people.filter((one) => one.house && !one.withdrawn).map(({ bot }) => bot);
  const coming = overview.tasks.filter(isUnderWay).map(({ order }) => order.name);
  const offered = [...new Set([...Object.keys(samples), ...house])];
  draw(byId("house"), [house, coming], () => offered.map((bot) => houseRow(bot, house.includes(bot), coming.includes(bot))));
  const present = [...byId("marks").children].map((row) => row.dataset.bot);
  byId("marks").append(...[...new Set([...house, ...Object.keys(saved.scales)])].filter((bot) => !present.includes(bot)).map(markRow));
  byId("no-marks").hidden = byId("marks").hasChildNodes();
}

// What was typed and not saved is still there after a look at another part of the page.
async function openSettings() {
  if (!saved || byId("saving").textContent !== "Not saved yet.") fillSettings(await ask("settings"));
}

onSubmit("settings-form", async () => {
  fillSettings(await ask("settings", { values: changed(formValues(), saved.values), marks: changed(formMarks(), saved.marks) }));
  await lookAtStatus();
  byId("saving").textContent = `Saved. ${overview.next_night ?? ""}`;
});
byId("settings-form").addEventListener("input", () => {
  showFittingFields();
  byId("saving").textContent = "Not saved yet.";
});
onSubmit("own-house", async (form) => {
  const name = form.elements.called.value.trim();
  const old = people.find(({ bot, house }) => house && bot.toLowerCase() === name.toLowerCase());
  const effect = "Later nights and exams meet the new one, so their marks will not compare with earlier ones.";
  if (old && !(await confirmed(`Replace ${old.bot}?`, [effect], "Replace"))) return;
  await order(upload("tasks/house-bot", [["name", name]], form));
  form.reset();
});
byId("zones").append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));
