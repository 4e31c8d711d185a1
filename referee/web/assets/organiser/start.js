// Signs in, and keeps the part of the page that the address names up to date: #people.

const MILLISECONDS_BETWEEN_LOOKS = 4000;
const MILLISECONDS_WHILE_AT_WORK = 1000;

// `opening` is done once for each visit, and `showing` at each look.
const PARTS = {
  todo: { showing: showChecklist },
  people: { showing: () => lookAtPeople().then(showPeople) },
  settings: { opening: () => lookAtPeople().then(openSettings), showing: () => lookAtPeople().then(showHouse) },
  nights: { opening: () => lookAtPeople().then(showExaminees), showing: showNights },
  disputes: { showing: lookAtDisputes },
  grades: { opening: showGrades },
};

let nextLook = null;
let opened = null;
let looking = Promise.resolve();

function partInHand() {
  const name = location.hash.slice(1);
  return /^\d+$/.test(name) ? "disputes" : Object.hasOwn(PARTS, name) ? name : "todo";
}

// One after another, so that an older answer never covers a newer one.
const look = () => (looking = looking.then(lookNow));

async function lookNow() {
  clearTimeout(nextLook);
  if (!token) return;
  const part = partInHand();
  try {
    await lookAtStatus();
    sessionStorage.setItem("organiser-token", token);
    showPart(part);
    if (opened !== part) await PARTS[part].opening?.();
    opened = part;
    await PARTS[part].showing?.();
    tell(byId("trouble"), "");
  } catch (error) {
    tell(byId("trouble"), error.message);
  }
  const isAtWork = overview?.night_running || overview?.tasks.some(isUnderWay);
  nextLook = setTimeout(() => document.hidden || look(), isAtWork ? MILLISECONDS_WHILE_AT_WORK : MILLISECONDS_BETWEEN_LOOKS);
}

function showPart(part) {
  byId("sign-in").hidden = true;
  byId("parts").hidden = byId("sign-out").hidden = false;
  for (const name of Object.keys(PARTS)) byId(`part-${name}`).hidden = name !== part;
  for (const tab of byId("parts").children) tab.ariaCurrent = tab.hash === `#${part}` ? "page" : null;
}

// A new page, so that no name or token stays in this one.
function signOut(reason = "") {
  const wasIn = byId("sign-in").hidden;
  token = null;
  sessionStorage.removeItem("organiser-token");
  byId("sign-in").reset();
  if (!wasIn) return;
  sessionStorage.setItem("organiser-trouble", reason);
  location.reload();
}

function followAddress() {
  token = takeTokenFromLink() ?? token ?? sessionStorage.getItem("organiser-token");
  watched.clear();
  if (byId("sign-in").hidden) showPart(partInHand());
  look();
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  token = byId("token").value.trim().split("#").at(-1); // a whole link will do
  look();
});
byId("sign-out").addEventListener("click", () => signOut());
addEventListener("hashchange", followAddress);
document.addEventListener("visibilitychange", () => document.hidden || look());
tell(byId("trouble"), sessionStorage.getItem("organiser-trouble"));
sessionStorage.removeItem("organiser-trouble");
byId("token").disabled = false; // Until now, Enter would have sent the form nowhere.
followAddress();
