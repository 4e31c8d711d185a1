// A starter with its edits, kept in this browser. Each league, entrant and language has its own.
"use strict";

// A browser may refuse all storage.
function storedText(key) {
  try {
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}

function storedKeys() {
  try {
    return Object.keys(localStorage);
  } catch {
    return [];
  }
}

// Null removes it. Returns whether that worked.
function storeText(key, text) {
  try {
    if (text === null) localStorage.removeItem(key);
    else localStorage.setItem(key, text);
    return true;
  } catch {
    return false;
  }
}

class Draft {
  // `starter` is { main, files }.
  constructor(key, language, starter) {
    Object.assign(this, { key, language, starter });
    this.load();
  }

  load() {
    this.seen = storedText(this.key);
    let kept = null;
    try {
      kept = JSON.parse(this.seen);
    } catch {} // what is damaged stays until the first edit
    const { main, files } = typeof kept?.files?.[kept.main] === "string" ? kept : this.starter;
    Object.assign(this, { main, files: { ...files }, isSaved: true });
  }

  // Whether another tab has saved something that this one has not seen.
  get hasRival() {
    return ![null, this.seen].includes(storedText(this.key));
  }

  // Also when another tab, or the browser, has removed what was saved.
  get isOnlyCopy() {
    return this.isEdited && (!this.isSaved || storedText(this.key) === null);
  }

  get isEdited() {
    return JSON.stringify(this.files) !== JSON.stringify(this.starter.files);
  }

  edit(path, text) {
    this.files[path] = text;
    this.isSaved = false;
    if (!this.hasRival) this.save();
  }

  save() {
    const text = this.isEdited ? JSON.stringify({ main: this.main, files: this.files }) : null;
    this.isSaved = storeText(this.key, text) || text === null;
    this.seen = storedText(this.key);
  }

  startAgain() {
    Object.assign(this, { main: this.starter.main, files: { ...this.starter.files } });
    this.save();
  }

  get filename() {
    return `${this.language}-bot.tar`;
  }

  // A ustar archive with no dates, so that the same text gives the same bytes.
  asFile() {
    const encode = (text) => new TextEncoder().encode(text);
    const parts = Object.entries(this.files).flatMap(([path, text]) => {
      const [header, content] = [new Uint8Array(512), encode(text)];
      const octal = (number, digits) => number.toString(8).padStart(digits, "0");
      const fields = { 0: path, 100: "0000644", 124: octal(content.length, 11), 136: octal(0, 11), 148: " ".repeat(8), 156: "0", 257: "ustar\u000000" };
      for (const [offset, field] of Object.entries(fields)) header.set(encode(field), Number(offset));
      header.set(encode(`${octal(header.reduce((sum, byte) => sum + byte, 0), 6)}\0`), 148);
      return [header, content, new Uint8Array(-content.length & 511)];
    });
    return new File([...parts, new Uint8Array(1024)], this.filename, { type: "application/x-tar" });
  }
}
