// Loads a class list, and imports a download. A list is first only read, so that its columns can be put right.

const MEANINGS = { ignore: "not used", bot: "public name of the bot", identifier: "Moodle's identifier", number: "student number" };
const OUTCOME_TONES = { refused: "bad", unchecked: "odd" };

const chosenColumns = new Map();
let lastReading = 0;

function sendClassList(isDryRun) {
  const form = byId("class-list");
  const columns = [...chosenColumns].map(([heading, meaning]) => ["column", `${heading}=${meaning}`]);
  return upload("people/class-list", [["dry_run", isDryRun], ["encoding", form.elements.encoding.value], ...columns], form);
}

function columnRow({ text, meaning, examples }, meanings) {
  const select = element("select", "", ...meanings.map((each) => new Option(MEANINGS[each] ?? each, each, false, each === (chosenColumns.get(text) ?? meaning))));
  Object.assign(select, { ariaLabel: `The column ${text}`, disabled: !text });
  select.dataset.key = text;
  select.addEventListener("change", () => chosenColumns.set(text, select.value));
  return element("li", "", element("div", "", element("b", "", isolated(text || "No heading")), element("p", "facts", isolated(examples.join(" · ")))), element("div", "actions", select));
}

function tally(listed) {
  const counts = Map.groupBy(listed, ({ change }) => change);
  return [...counts].map(([change, some]) => `${some.length} ${change}`).join(", ");
}

function showReading({ problem, columns, meanings, notes, people: listed }) {
  const form = byId("class-list");
  tell(form.querySelector(".trouble"), problem);
  byId("reading").hidden = !columns.length;
  byId("encoding").hidden = Boolean(columns.length) && !form.elements.encoding.value;
  draw(byId("columns"), columns, () => columns.map((column) => columnRow(column, meanings)));
  const names = listed.filter(({ change }) => change === "added").map(({ name }) => name);
  const added = names.length ? [`New: ${names.slice(0, 5).join("; ")}${names.length > 5 ? "; …" : "."}`] : [];
  byId("list-notes").replaceChildren(...[...added, ...notes.filter((note) => !note.startsWith('Read "'))].map(paragraph));
  Object.assign(byId("enrol"), { hidden: Boolean(problem), textContent: `Load it: ${tally(listed)}` });
}

// Choices can follow one another faster than the server answers, and only the last one's reading may show.
byId("class-list").addEventListener("change", async ({ target }) => {
  const [form, reading] = [byId("class-list"), ++lastReading];
  if (target.type === "file") {
    chosenColumns.clear();
    form.elements.encoding.value = "";
  }
  byId("enrol").hidden = true;
  tell(byId("loaded"), "");
  if (!form.elements.file.files.length) return (byId("reading").hidden = true);
  const answer = await sendClassList(true).catch((error) => ({ problem: error.message, columns: [], notes: [], people: [] }));
  if (reading === lastReading) showReading(answer);
});

onSubmit("class-list", async (form) => {
  if (byId("enrol").hidden) return;
  const answer = await sendClassList(false);
  if (answer.problem) return showReading(answer);
  form.reset();
  byId("reading").hidden = byId("encoding").hidden = true;
  tell(byId("loaded"), `The list is loaded: ${tally(answer.people)}.`).focus();
});

onSubmit("importing", async (form) => {
  const effect = "Each bot that passes its check takes the place of that person's entry.";
  if (!(await confirmed(`Import ${form.elements.file.files[0].name}?`, [effect], "Import"))) return;
  await order(upload("tasks/import", [["late_from", form.elements.late.value]], form));
  form.reset();
});

async function showImport() {
  const task = overview.tasks.find(({ order, stage }) => order.kind === "import" && stage === "done");
  const version = [task?.id, people.length]; // an erasure takes the report away
  if (JSON.stringify(version) === byId("imported").shown) return;
  const { report } = task ? await ask(`tasks/${task.id}/report`).catch((error) => (error.status === 404 ? {} : Promise.reject(error))) : {};
  const row = ({ name, bot, outcome, late, why }) =>
    element("li", "", element("div", "", element("b", "", isolated(name)), " ", element("small", "", isolated(bot ?? "")), " ", badge(OUTCOME_TONES[outcome] ?? "", outcome), ...(late ? [" ", badge("odd", "late")] : []), element("p", "facts said", why)));
  draw(byId("imported"), version, () => {
    if (!report) return [];
    const lines = report.people.toSorted((a, b) => (b.outcome in OUTCOME_TONES) - (a.outcome in OUTCOME_TONES));
    const parts = [...report.remarks.map(paragraph), element("ul", "rows", ...lines.map(row))];
    return [Object.assign(element("details", "", element("summary", "", `The last import. ${task.words}`), ...parts), { open: watched.has(task.id) })];
  });
}
