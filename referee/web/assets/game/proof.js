// Checks a game's seal and its deal, as docs/specification/formats.md specifies them. game-retrace.js compares the page with the replay.
"use strict";

const LARGEST_RECEIPT = 65536;

// Its message is for the reader. The outcome is "failed", or "unchecked" where nothing is known to be wrong.
class Stop extends Error {
  constructor(outcome, message) {
    super(message);
    this.outcome = outcome;
  }
}

function demand(holds, otherwise, outcome = "failed") {
  if (!holds) throw new Stop(outcome, otherwise);
}

const utf8 = (text) => new TextEncoder().encode(text);
const bytesOf = (hex) => Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16));
const hexOf = (buffer) => Array.from(new Uint8Array(buffer), (byte) => byte.toString(16).padStart(2, "0")).join("");
const sha256 = async (bytes) => hexOf(await crypto.subtle.digest("SHA-256", bytes));
const fingerprint = async (key) => (await sha256(bytesOf(key))).slice(0, 32).match(/..../g).join("-");
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

async function derive(key, ...parts) {
  const hmac = await crypto.subtle.importKey("raw", bytesOf(key), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return hexOf(await crypto.subtle.sign("HMAC", hmac, utf8(parts.join("\n"))));
}

async function nightKey({ secret, plan }) {
  const digests = plan.entrants.filter((entrant) => !entrant.house).map((entrant) => entrant.digest).sort();
  const key = plan.schedule.kind === "exam" ? secret : await derive(secret, "night", ...digests);
  return plan.beacon ? derive(key, "beacon", await sha256(bytesOf(plan.beacon.signature))) : key;
}

async function shuffledDeck(seed) {
  const deck = [..."6789TJQKA"].flatMap((rank) => [..."CDHS"].map((suit) => rank + suit));
  const words = [];
  for (let size = deck.length, block = 0; size > 1; ) {
    if (!words.length) words.push(...(await sha256(bytesOf(seed + (block++).toString(16).padStart(8, "0")))).match(/.{8}/g));
    const word = parseInt(words.shift(), 16);
    if (word >= 2 ** 32 - (2 ** 32 % size)) continue;
    const place = word % size--;
    [deck[size], deck[place]] = [deck[place], deck[size]];
  }
  return deck;
}

// The JSON of a signed file, as a list of its lines if it is a replay, with its seal.
async function unseal(file, kind, what) {
  const text = (await file.text()).replaceAll("\r\n", "\n"); // text() drops a byte-order mark
  const body = text.slice(0, text.lastIndexOf("\n", text.length - 2) + 1);
  const [, digest, key, signature] = text.match(/"sha256":"(\w{64})","signed":true,"key":"(\w{64})","signature":"(\w{128})"}+\n$/) ?? [];
  const seal = JSON.stringify({ type: "seal", sha256: digest, signed: true, key, signature });
  const lastLine = kind === "replay" ? `${seal}\n` : `"seal":${seal}}\n`;
  demand(digest && text === body + lastLine, `${what} does not end with a signed seal.`);
  demand((await sha256(utf8(body))) === digest, `${what} was changed after it was sealed.`);
  const publicKey = await crypto.subtle.importKey("raw", bytesOf(key), "Ed25519", false, ["verify"]);
  const isSigned = await crypto.subtle.verify("Ed25519", publicKey, bytesOf(signature), utf8(`durak-referee ${kind} 1\n${digest}`));
  demand(isSigned, `${what} has a signature that does not fit.`);
  return { digest, key, content: kind === "replay" ? body.trimEnd().split("\n").map((line) => JSON.parse(line)) : JSON.parse(text) };
}

async function published(address, ifAbsent) {
  const response = await fetch(address, { cache: "no-cache" }).catch(() => null);
  demand(response?.status !== 404, ifAbsent, "unchecked");
  if (response?.status === 409) throw new Stop("failed", await response.text());
  demand(response?.ok, `The site does not hand out ${address}, so the check stops here.`, "unchecked");
  return response;
}

async function checkReplay({ night, series, name }) {
  const file = await published(`nights/${night}/${series}/${name}.jsonl`, "The site lacks the replay, so nothing is checked.");
  const { content: lines, ...seal } = await unseal(file, "replay", "The replay");
  const [header] = lines;
  const ownName = `game-${header.game}${header.attempt > 1 ? `-attempt-${header.attempt}` : ""}`;
  demand(same([header.night, header.series, ownName], [night, series, name]), "The replay is of another game.");
  return { header, lines, ...seal };
}

function checkPage({ header, lines }, storyboard) {
  demand(typeof whatDiffers !== "undefined", "A part of this page did not arrive, so nothing is checked. Try again.", "unchecked");
  demand(knowsRules(header), "This page does not know one of the game's rules, so it cannot follow the cards.", "unchecked");
  const difference = whatDiffers(lines, storyboard);
  demand(!difference, `This page shows ${difference} than the replay has.`);
}

async function checkRecord({ header, key }) {
  const absent = "The night has no record yet. Its secret is published when it is over, and then the deal can be checked.";
  const record = await unseal(await published(`nights/${header.night}/night.json`, absent), "record", "The night's record");
  demand(record.key === key, "The night's record is signed with another key than the replay.");
  const { type, plan, secret } = record.content;
  demand(type === "night" && plan.night === header.night, "The record is not that of this night.");
  demand((await sha256(bytesOf(secret))) === plan.commitment, "The night's secret does not fit its commitment.");
  return record.content;
}

async function checkDeal({ header, digest }, record) {
  const series = record.series.find(({ id }) => id === header.series);
  demand(series, "The night's record does not list this series, so the deal is not checked.", "unchecked");
  const place = record.plan.schedule.kind === "exam"
    ? ["match", Math.ceil(header.game / series.bots.length)]
    : [series.stage, series.round, series.leg, ...series.bots, header.game];
  const seed = await derive(await nightKey(record), "deal", ...place);
  demand(same(await shuffledDeck(seed), header.deck), "The deck is not the one that follows from the night's secret.");
  const listed = series.games.find(({ game, attempt }) => game === header.game && attempt === header.attempt);
  demand(!listed || listed.sha256 === digest, "The night's record lists another replay for this game.");
  return Boolean(listed);
}

async function checkReceipt(file, { key }, { plan }) {
  demand(plan.committed, "This night was played with --seed, --practice or --only, so no receipt promises its secret.", "unchecked");
  demand(file, "Choose your receipt. Without it, the key and the commitment are only the site's own word.", "unchecked");
  const isAnnouncement = (await file.slice(0, 200).text()).includes('"type":"announcement"');
  demand(!isAnnouncement, "That is an announcement, which only referee verify --receipt checks. Choose your bot's receipt here.", "unchecked");
  demand(file.size <= LARGEST_RECEIPT, "That file is too large to be a receipt.");
  const receipt = await unseal(file, "record", "Your receipt");
  const { type, commitment, bot, written } = receipt.content;
  demand(type === "receipt", "That file is not a receipt.");
  demand(receipt.key === key, "Your receipt is signed with another key than this game.");
  const later = "If you submitted it again or were renamed, choose the later receipt.";
  const hasPlayed = plan.entrants.some((entrant) => same(entrant, bot));
  const notPlayed = `This night did not play your receipt's version of ${bot.name}. ${later}`;
  if (commitment !== plan.commitment) {
    // A bot plays on until it is replaced, so most receipts are for an earlier night.
    const { nights } = await (await published("nights/index.json", "The site has no list of its nights.")).json();
    for (const night of nights.filter((each) => parseInt(each, 10) < parseInt(plan.night, 10)).reverse()) {
      const earlier = await unseal(await published(`nights/${night}/night.json`, `The site lacks night ${night}.`), "record", `The record of night ${night}`);
      const { committed, commitment: used, started } = earlier.content.plan;
      if (earlier.key === key && committed && used === commitment) {
        demand(hasPlayed, notPlayed, "unchecked");
        const vouched = `Your receipt has the same key, and this night played its version of ${bot.name}.`;
        throw new Stop("passed", `${vouched} It promised the secret of night ${parseInt(night, 10)}, which used it. When this night's secret was fixed stays on trust.`);
      }
      if (committed && started < written) break;
    }
    demand(written <= plan.started, "Your receipt is from after this night began. Choose an earlier one.", "unchecked");
    throw new Stop("unchecked", "Your receipt promises another secret, which no night up to this one used. referee verify --receipt, with this page's address, shows why.");
  }
  demand(hasPlayed, notPlayed);
  return bot.name;
}

// Yields each outcome with its sentence, up to the first check that does not pass.
async function* checksOf(place, { game, ruled, ruledScore }, receiptFile) {
  try {
    const needs = "Nothing is checked: a browser can do that only on";
    demand(location.protocol !== "file:", `${needs} a site that is served, and this page is opened from a disk.`, "unchecked");
    demand(crypto.subtle, `${needs} https, and this page came over plain http.`, "unchecked");
    const replay = await checkReplay(place);
    checkPage(replay, game);
    const parts = "the names, each hand and move, the times and the result as it was played";
    yield ["passed", `The replay is as the key ${await fingerprint(replay.key)} sealed it. On this page, ${parts} follow from it.`];
    if (ruled || ruledScore) yield ["unchecked", "What this page says of rulings is not in the replay. Only referee verify checks that."];
    const record = await checkRecord(replay);
    yield ["passed", `The same key sealed the night's record, whose secret fits the commitment ${record.plan.commitment.slice(0, 16)}.`];
    const isListed = await checkDeal(replay, record);
    yield ["passed", `The deck follows from that secret${isListed ? ", and the record lists this very replay" : ""}.`];
    if (!isListed) yield ["unchecked", "The night's own record does not list this replay. That is in order if it was played after a ruling."];
    const round = record.plan.beacon?.round;
    if (round) yield ["unchecked", `It also follows from round ${round} of a beacon. Only referee verify checks that the beacon signed that round.`];
    const bot = await checkReceipt(receiptFile, replay, record);
    yield ["passed", `Your receipt has the same key and promised that commitment, and the night played its version of ${bot}.`];
  } catch (error) {
    if (error instanceof Stop) yield [error.outcome, error.message];
    else if (error.name === "NotSupportedError") yield ["unchecked", "This browser cannot check Ed25519 signatures. A newer one can."];
    else yield ["failed", `A file is not as it should be: ${error.message}`];
  }
}
