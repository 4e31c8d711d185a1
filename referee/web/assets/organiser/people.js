// Everyone who is on the roster, is invited or has entered, and what can be done for each.

const MOST_PEOPLE_SHOWN = 200;

let people = [];
let revisionOfPeople = null;
let personInHand = null; // a bot's name
const newTokens = new Map(); // by bot: the league keeps none that `invite` makes, so only this tab can show it

const invitation = (token) => new URL(`enter.html#${token}`, location.href).href;
const tokenOf = ({ bot, token, invited }) => token ?? (invited ? newTokens.get(bot) : null);
const fullName = ({ bot, name }) => (name ? `${name} (${bot})` : bot);
const change = (what, body) => ask(`people/${what}`, { bot: personInHand, ...body });

async function lookAtPeople() {
  const { revision } = overview;
  if (revision !== revisionOfPeople) ({ people } = await ask("people"));
  revisionOfPeople = revision;
}

function stateOf({ digest, withdrawn, invited, refusal, extension }) {
  return [
    withdrawn ? badge("odd", "withdrawn") : digest ? badge("", "entered") : badge("odd", invited ? "invited" : "no invitation"),
    ...(refusal ? [badge("bad", "import refused")] : []),
    ...(extension ? [badge("odd", "more time")] : []),
  ].flatMap((each) => [" ", each]);
}

function personRow(person) {
  const { bot, name } = person;
  const open = button("Open", fullName(person), () => openPerson(bot));
  return listRow(name ?? bot, [], [name ? isolated(bot) : "", ...stateOf(person)], open);
}

function showPeople() {
  const [sought, all] = [byId("seek").value.trim().toLowerCase(), people.filter(({ house }) => !house)];
  const found = all.filter(({ bot, name, email }) => [bot, name, email].join(" ").toLowerCase().includes(sought));
  const more = found.length > MOST_PEOPLE_SHOWN ? ` The first ${MOST_PEOPLE_SHOWN} are shown.` : "";
  const entered = all.filter(({ digest, withdrawn }) => digest && !withdrawn).length;
  byId("head-count").textContent = `${counted(all.length, "person", "people")}, of whom ${entered} entered.${more}`;
  byId("seeking").hidden = all.length < 10 && !sought;
  byId("all-links").hidden = !all.some(({ token }) => token);
  const without = all.filter(({ token }) => !token).map(fullName);
  const [some, others] = [without.slice(0, 5).join("; "), without.length > 5 ? `, and ${without.length - 5} more` : ""];
  tell(byId("no-links"), some && `The file has no link for ${some}${others}. Hand theirs out one by one.`);
  byId("only-here").hidden = !/^(localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname);
  draw(byId("people-list"), found.slice(0, MOST_PEOPLE_SHOWN), (shown) => shown.map(personRow));
  if (byId("person").open) showPerson();
  return showImport();
}

function openPerson(bot) {
  personInHand = bot;
  for (const form of byId("person").querySelectorAll("form")) form.reset();
  for (const trouble of byId("person").querySelectorAll(".trouble")) tell(trouble, "");
  showPerson();
  byId("person").showModal();
}

function linkNote(person) {
  if (person.token) return "";
  if (tokenOf(person)) return "Copy it now: it is not shown again.";
  return person.invited ? "Their link was shown only once. Make a new one if it is lost." : "They have no link that works.";
}

function showPerson() {
  const person = people.find(({ bot }) => bot === personInHand);
  if (!person) return;
  const { bot, name, email, invited, digest, submitted, withdrawn, extension, refusal } = person;
  const own = tokenOf(person) && invitation(tokenOf(person));
  byId("person-title").textContent = name ?? bot;
  const version = digest ? ` · version ${digest.slice(0, 12)} of ${moment(submitted)}` : "";
  byId("person-facts").replaceChildren(isolated(bot), version, ...stateOf(person));
  tell(byId("person-refusal"), refusal && `The last import was refused: ${refusal}`);
  byId("own-link").hidden = !own;
  if (byId("link").value !== (own ?? "")) byId("link").value = own ?? "";
  tell(byId("link-note"), linkNote(person));
  const body = `Write, try and enter your bot here. The link is yours alone.\r\n\r\n${own}`;
  const letter = `subject=${encodeURIComponent("Your Durak bot")}&body=${encodeURIComponent(body)}`;
  Object.assign(byId("mail"), { hidden: !email, href: `mailto:${encodeURIComponent(email).replace("%40", "@")}?${letter}` });
  byId("extension-note").textContent = extension
    ? `They may upload until ${moment(extension)}, and an import takes their late work.`
    : "It lets them upload after entries close, and an import take their late work.";
  byId("no-extension").hidden = !extension;
  byId("revoke").hidden = !invited;
  byId("withdraw").hidden = !digest || withdrawn;
  byId("bring-back").hidden = !withdrawn;
}

const PERSON_ACTIONS = {
  async copy() {
    byId("link").select();
    await (navigator.clipboard?.writeText(byId("link").value) ?? document.execCommand("copy"));
    byId("copied").textContent = "Copied.";
    setTimeout(() => (byId("copied").textContent = ""), 3000);
  },
  async invite() {
    const effect = "The earlier one stops working. What it sent is kept.";
    if (!byId("revoke").hidden && !(await confirmed("Make a new link?", [effect], "Make a new link"))) return;
    newTokens.set(personInHand, (await change("invite", { again: true })).token);
  },
  async revoke() {
    const effect = "It stops working, and any upload that waits is refused. The entry stays.";
    if (await confirmed("Take the link back?", [effect], "Take it back")) await change("revoke");
  },
  bringBack: () => change("bring-back"),
  async withdraw() {
    const effect = "It is left out of later nights until it is entered again. Its results stay.";
    if (await confirmed(`Withdraw ${personInHand}?`, [effect], "Withdraw")) await change("withdraw");
  },
  async erase() {
    const { what, out_of_reach } = await change("erase", { dry_run: true });
    const effects = [`This deletes ${what}`, "It cannot be undone, and it cannot reach:", ...out_of_reach];
    if (!(await confirmed("Erase for good?", effects, "Erase"))) return;
    await change("erase", { dry_run: false });
    byId("person").close();
    byId("people-title").focus();
  },
};

for (const id of ["handing-out", "leaving"]) onSubmit(id, (_, pressed) => PERSON_ACTIONS[pressed.value]());
onSubmit("extending", async (form, pressed) => {
  await change("extend", { until: pressed.value === "none" ? null : new Date(form.elements.until.value).toISOString() });
  form.reset();
});
onSubmit("renaming", async (form) => {
  const new_name = form.elements.called.value;
  const effect = "If it has played, the two names are joined in public, for good.";
  if (!(await confirmed(`Rename ${personInHand} to ${new_name}?`, [effect], "Rename"))) return;
  const [before, { name }] = [personInHand, await change("rename", { new_name })];
  newTokens.set((personInHand = name), newTokens.get(before));
  form.reset();
});
onSubmit("inviting", async (form) => {
  const { name, token } = await ask("people/invite", { bot: form.elements.called.value });
  newTokens.set(name, token);
  form.reset();
  await lookAtStatus().then(lookAtPeople);
  openPerson(name);
});
// The last cell of each line is the token. Only the browser knows under which address the league is served.
onSubmit("all-links", async () => {
  const [headings, ...rows] = (await (await request("people/tokens.csv")).text()).trimEnd().split("\n");
  const withLink = (row) => `${row},${row.match(/,(durak_\w+)$/) ? `"${invitation(row.split(",").at(-1))}"` : ""}`;
  save("invitations.csv", `\ufeff${[`${headings},link`, ...rows.map(withLink)].join("\r\n")}\r\n`);
});
byId("seek").addEventListener("input", showPeople);
byId("close-person").addEventListener("click", () => byId("person").close());
