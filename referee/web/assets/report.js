// Shows an upload (see Upload in messages.py): where it stands, its check, and its receipt.
"use strict";

const OUTCOMES = {
  entered: "It was entered.",
  updated: "It was entered, in the place of your earlier version.",
  unchanged: "This very version was entered already.",
  passed: "It passed. Nothing was entered.",
};

const duration = (us) => (us < 1e6 ? `${+(us / 1e3).toPrecision(3)} ms` : `${+(us / 1e6).toPrecision(3)} s`);
const size = (bytes) => `${+(bytes / 2 ** 20).toPrecision(4)} MiB`;
const toneOf = ({ outcome }) => (outcome === "refused" ? "bad" : outcome in OUTCOMES ? "" : "odd");

// In the reader's own time zone, which it names.
function when(moment) {
  const day = { weekday: "short", day: "numeric", month: "short", year: "numeric" };
  return new Date(moment).toLocaleString([], { ...day, hour: "2-digit", minute: "2-digit", timeZoneName: "short" });
}

function whereItStands(upload) {
  if (upload.stage === "checking") return "It is being checked.";
  if (upload.stage === "done") return upload.problem ?? OUTCOMES[upload.outcome];
  const missed = upload.missed_night ? ` The organiser played night ${upload.missed_night} without it.` : "";
  if (upload.delay) return `${upload.delay} The upload is kept, and need not be sent again.${missed}`;
  if (upload.night_running) return "A night is running. It will be checked after that, even if you close this page.";
  return upload.ahead ? `It waits behind ${upload.ahead} more.` : "It is next to be checked.";
}

function terms(pairs) {
  return element("dl", "", ...pairs.flatMap(([term, text]) => [element("dt", "", term), element("dd", "", text)]));
}

function checkReport({ steps, failure, warnings, conditions, start_us, slowest_move_us, peak_memory }) {
  const rows = steps.map((step) =>
    element("li", step.passed ? "passed" : "failed", element("b", "", step.name), element("span", "", step.detail)),
  );
  const use = [
    ["Start", start_us, conditions.clock.start_time_us, duration],
    ["Slowest move", slowest_move_us, conditions.clock.move_time_us, duration],
    ["Peak memory", peak_memory, conditions.limits.memory, size],
  ].flatMap(([term, used, limit, show]) => (used ? [[term, `${show(used)} of ${show(limit)}`]] : []));
  return [
    element("ul", "steps", ...rows),
    terms(use),
    ...warnings.map((warning) => element("p", "", `Warning: ${warning}`)),
    ...(failure ? evidence(failure) : []),
  ];
}

function evidence({ situation, request, reply, output }) {
  const asked = [...Object.entries(situation), ["as JSON", element("code", "", request)], ["reply", reply ?? "none"]];
  return [
    ...(request ? [element("h3", "", "The request"), terms(asked)] : []),
    element("h3", "", output ? "What it printed" : "It printed nothing"),
    ...(output ? [element("pre", "", output)] : []),
  ];
}

function receiptFile(text) {
  const { bot, commitment } = JSON.parse(text);
  return new File([text], `receipt-${bot.digest.slice(0, 12)}-${commitment.slice(0, 8)}.json`, { type: "application/json" });
}

// What follows the first line of a refusal.
function causeOf(upload) {
  const [, ...compilerSaid] = (upload.problem ?? "").split("\n");
  return [
    ...wayToError(upload, `${upload.problem}\n${upload.check?.failure?.output}`),
    ...(compilerSaid.length ? [element("pre", "", compilerSaid.join("\n"))] : []),
  ];
}

function uploadReport(upload, isOpen) {
  const summary = element(
    "summary",
    "",
    element("span", `badge ${toneOf(upload)}`, upload.outcome ?? upload.stage),
    element("bdi", "", upload.filename),
    element("span", "facts", upload.purpose === "check" ? "only a check" : "an entry"),
    element("span", "facts", when(upload.received)),
  );
  const saveReceipt = () => saveFile(receiptFile(upload.receipt));
  const report = element(
    "details",
    "panel",
    summary,
    element("p", "lead", whereItStands(upload).split("\n")[0]),
    ...causeOf(upload),
    ...(upload.receipt ? [element("p", "", button(saveReceipt, "Download the signed receipt"))] : []),
    ...upload.mended.map((sentence) => element("p", "facts", `Mended: ${sentence}`)),
    ...upload.reading.map((sentence) => element("p", "facts", sentence)),
    ...(upload.check ? checkReport(upload.check) : []),
  );
  return Object.assign(report, { open: isOpen, id: `upload-${upload.id}` });
}
