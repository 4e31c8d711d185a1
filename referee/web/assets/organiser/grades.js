// What `referee grades` shows and writes.

function gradeRow({ name, bot, mark, mark_low, mark_high, rank, forfeits, against, status: state, late }, { house, out_of }) {
  const percent = (share) => Math.round(100 * share);
  const within = (figure, low, high) => element("span", "", `${figure} `, element("small", "", `${low}–${high}`));
  const share = (result) => (result ? within(`${percent(result.share)}%`, percent(result.low), percent(result.high)) : "");
  return [
    element("span", "", element("b", "", isolated(name ?? bot)), ...(name ? [element("br"), element("small", "", isolated(bot))] : [])),
    ...(out_of ? [mark === null ? "" : within(mark, +mark_low.toPrecision(3), +mark_high.toPrecision(3))] : []),
    ...house.map((each) => share(Object.hasOwn(against, each) && against[each])),
    rank ?? "",
    forfeits ?? "",
    [state !== "played" && state, late && "late"].filter(Boolean).join(", "),
  ];
}

async function showGrades() {
  byId("grade-table").replaceChildren(element("p", "facts", "Working them out…"));
  const found = await ask("grades").catch((error) => ({ warnings: [error.message], people: [] }));
  const headings = ["Name", ...(found.out_of ? [`Mark of ${found.out_of}`] : []), ...(found.house ?? []), "Rank", "Forfeits", ""];
  byId("grade-warnings").replaceChildren(...found.warnings.map((warning) => element("p", "notice", warning)));
  byId("grade-table").replaceChildren(...(found.people.length ? [table(headings, found.people.map((one) => gradeRow(one, found)))] : []));
}

onSubmit("gradebook", async (form, pressed) => {
  byId("grade-notes").replaceChildren();
  if (pressed.value === "sheet") return save("grades.csv", await (await request("grades.csv")).blob());
  const { text, notes } = await ask(`grades/${pressed.value}?${new URLSearchParams({ assignment: form.elements.assignment.value })}`);
  save(`marks-${pressed.value}.csv`, text);
  byId("grade-notes").replaceChildren(...notes.map(paragraph));
});
