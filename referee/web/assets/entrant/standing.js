// The top of the entrant's page: which version plays next and when, and the last verdict. See Account in messages.py.
"use strict";

const versionName = (digest) => `Version ${digest.slice(0, 12)}`;
const lastEntry = ({ uploads }) => uploads.find((upload) => upload.purpose === "submit");

// Or else the organiser has entered a version since.
function uploadIsLatest(account) {
  const upload = lastEntry(account);
  if (!upload || upload.stage !== "done" || !["import", "organiser"].includes(account.entered_by)) return Boolean(upload);
  return new Date(upload.received) >= new Date(account.entered) && (!upload.receipt || upload.digest === account.digest);
}

function whatIsEntered(account) {
  const { digest, withdrawn, refusal } = account;
  if (!digest) return withdrawn ? "Your bot is withdrawn. Entering it again brings it back." : "Nothing is entered yet.";
  const upload = uploadIsLatest(account) && lastEntry(account);
  const isOvertaken = refusal || (upload && !upload.receipt);
  return isOvertaken ? `${versionName(digest)}, your earlier one, stays entered.` : `${versionName(digest)} is entered.`;
}

function whatPlaysNext({ digest, announced, announced_for, announced_digest, next_night, night_running }) {
  const running = night_running ? "A night is being played now." : "";
  if (announced_for) {
    const night = `Night ${parseInt(announced, 10)} is announced for ${when(announced_for)}`;
    const version = announced_digest && (announced_digest === digest ? "this version" : versionName(announced_digest).toLowerCase());
    const own = version ? `and ${version} plays in it` : "without your bot";
    return `${night}, ${own}. What is entered now plays in the night after it.`;
  }
  if (!next_night || (next_night.due && night_running)) {
    return running || (digest ? "It plays in the next night, which has no date yet." : "The next night has no date yet.");
  }
  const night = digest ? "It plays next on" : "The next night is on";
  const due = next_night.due ? `The night of ${when(next_night.at)} is due.` : `${night} ${when(next_night.at)}.`;
  return [running, due, next_night.delay].filter(Boolean).join(" ");
}

function whenEntriesClose({ entries_close, entries_open, entries_reopen, extended }) {
  if (!entries_close) return "";
  const closing = when(entries_close.replace(" ", "T"));
  if (entries_open) return extended ? `You have an extension: you may enter until ${closing}.` : `Entries close on ${closing}.`;
  const next = entries_reopen ? `They open again on ${when(entries_reopen)}.` : "For more time, ask the organiser.";
  return `Entries closed${extended ? " for you, after your extension," : ""} on ${closing}. ${next}`;
}

function verdictLine(tone, word, text, ...more) {
  const [first, ...rest] = text.split("\n");
  const line = element("p", "", element("span", `badge ${tone}`, word), " ", first, " ", ...more);
  return element("div", "", line, ...(rest.length ? [element("pre", "", rest.join("\n"))] : []));
}

function lastVerdicts(account) {
  const { refusal, import_unchecked, entered, entered_by } = account;
  const lines = [];
  if (uploadIsLatest(account)) {
    const upload = lastEntry(account);
    const words = `Your upload of ${when(upload.received)}: ${whereItStands(upload).split("\n")[0]}`;
    const report = Object.assign(link("#result", "See its report"), { onclick: act(() => revealReport(upload)) });
    lines.push(verdictLine(toneOf(upload), upload.outcome ?? upload.stage, words, report));
  } else if (entered_by && entered_by !== "upload" && !refusal) {
    const deed = entered_by === "import" ? "imported your hand-in, and entered it" : "entered it for you";
    lines.push(verdictLine("", "entered", `The organiser ${deed} on ${when(entered)}.`));
  }
  if (refusal) lines.push(verdictLine("bad", "refused", `The hand-in that the organiser imported: ${refusal}`));
  const unchecked = "The last hand-in that the organiser imported could not be checked, by no fault of yours.";
  if (import_unchecked) lines.push(verdictLine("odd", "unchecked", unchecked));
  return lines;
}

function showStanding(account) {
  tell("heading", account.name);
  tell("standing", whatIsEntered(account));
  tell("next-night", whatPlaysNext(account));
  tell("closing", whenEntriesClose(account));
  tell("closed", account.entries_open ? "" : whenEntriesClose(account));
  draw("verdict", lastVerdicts(account).map((line) => line.textContent), () => lastVerdicts(account));
  byId("announcement").hidden = !account.announced_for;
  byId("announcement").href = `nights/${account.announced}/announcement.json`;
  byId("receipt").hidden = !account.digest;
  byId("welcome").hidden = Boolean(account.digest || account.withdrawn);
}

on("receipt", "click", async () => saveFile(receiptFile(await askText("receipt"))));
