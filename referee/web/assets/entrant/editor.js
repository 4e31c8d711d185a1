// Makes a textarea fit for code. Under it lies an unseen copy of each line, which gives its number and its height.
"use strict";

const STRAIGHT = { "‘": "'", "’": "'", "“": '"', "”": '"', "„": '"', "\u00a0": " " };
const straightened = (text) => [...text].map((sign) => STRAIGHT[sign] ?? sign).join("");

class CodeEditor {
  constructor(field, lines, onChange) {
    Object.assign(this, { field, lines, step: "    ", takesTab: false });
    field.addEventListener("input", () => {
      this.number();
      onChange(field.value);
    });
    field.addEventListener("beforeinput", (event) => this.amend(event));
    field.addEventListener("compositionend", (event) => this.amendComposed(event.data));
    field.addEventListener("keydown", (event) => this.press(event));
    field.addEventListener("pointerdown", () => (this.takesTab = true));
    field.addEventListener("blur", () => (this.takesTab = false));
  }

  // The first line that `landmark` matches comes to the top.
  show(text, landmark = /^/) {
    this.step = /^\t/m.test(text) ? "\t" : /^ {2}\S/m.test(text) ? "  " : "    ";
    this.field.value = text;
    this.number();
    const index = Math.max(0, text.split("\n").findIndex((line) => landmark.test(line)));
    this.putCaretOn(index + 1);
    this.field.closest(".code").scrollTop = this.lines.children[index].offsetTop - this.lines.firstChild.offsetTop;
  }

  putCaretOn(line) {
    const start = this.field.value.split("\n", line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    this.field.setSelectionRange(start, start);
  }

  number() {
    const texts = this.field.value.split("\n");
    const rows = [...this.lines.children];
    for (const row of rows.splice(texts.length)) row.remove();
    texts.forEach((text, index) => {
      const row = rows[index] ?? this.lines.appendChild(element("div"));
      if (row.textContent !== text) row.textContent = text;
    });
    this.lines.querySelector(".marked")?.classList.remove("marked");
  }

  goTo(line) {
    const row = this.lines.children[line - 1];
    if (!row) return;
    this.field.focus({ preventScroll: true });
    this.putCaretOn(line);
    this.number();
    row.classList.add("marked");
    row.scrollIntoView({ block: "center" });
  }

  // Only execCommand keeps the browser's Undo.
  type(text) {
    this.field.focus({ preventScroll: true });
    this.isTyping = true;
    document.execCommand(text ? "insertText" : "delete", false, text);
    this.isTyping = false;
  }

  undo() {
    this.field.focus({ preventScroll: true });
    document.execCommand("undo");
  }

  get lineStart() {
    return this.field.value.slice(0, this.field.selectionStart).lastIndexOf("\n") + 1;
  }

  // A phone's keyboard names no keys, so this goes by what is about to be typed.
  amend(event) {
    if (this.isTyping || !event.cancelable) return;
    let text = event.data;
    if (event.inputType === "insertLineBreak") {
      const before = this.field.value.slice(this.lineStart, this.field.selectionStart);
      const opensBlock = /^(?!\s*(#|\/\/)).*[:{([]\s*$/.test(before);
      text = `\n${before.match(/^[ \t]*/)[0]}${opensBlock ? this.step : ""}`;
    } else if (event.inputType === "insertText" && text) {
      text = straightened(text);
    }
    if (text === event.data) return;
    event.preventDefault();
    this.type(text);
  }

  // What a keyboard composes cannot be stopped, only replaced.
  amendComposed(text) {
    const end = this.field.selectionEnd;
    if (straightened(text) === text || !this.field.value.slice(0, end).endsWith(text)) return;
    this.field.setSelectionRange(end - text.length, end);
    this.type(straightened(text));
  }

  // Whoever only tabs through the page passes on. Once they write, Tab indents, until Esc.
  press(event) {
    if (event.key === "Tab" && this.takesTab && !(event.ctrlKey || event.altKey || event.metaKey)) {
      event.preventDefault();
      this.indent(!event.shiftKey);
    } else if (!["Tab", "Shift", "Control", "Alt", "Meta"].includes(event.key)) {
      this.takesTab = event.key !== "Escape";
    }
  }

  // Each line that the selection touches.
  indent(isDeeper) {
    const { value, selectionStart, selectionEnd } = this.field;
    const start = this.lineStart;
    const end = `${value}\n`.indexOf("\n", Math.max(selectionStart, selectionEnd - 1));
    const before = value.slice(start, end);
    const oneStep = new RegExp(`^(\t| {1,${this.step.length}})`, "gm");
    const after = isDeeper ? before.replace(/^/gm, this.step) : before.replace(oneStep, "");
    if (after === before) return;
    this.field.setSelectionRange(start, end);
    this.type(after);
    const caret = Math.max(start, selectionStart + after.length - before.length);
    if (selectionStart === selectionEnd) this.field.setSelectionRange(caret, caret);
    else this.field.setSelectionRange(start, start + after.length);
  }
}

// Where a traceback or a compiler's complaint points, among these paths: { path, line }, or nothing.
function placeOfError(text, paths) {
  const places = (pattern) =>
    [...text.matchAll(pattern)].flatMap(([, file, line]) => {
      const path = paths.find((each) => `/${file}`.endsWith(`/${each}`) || each.endsWith(`/${file}`));
      return path ? [{ path, line: Number(line) }] : [];
    });
  // Python names the innermost place last, and all others name it first.
  return places(/([\w./-]{1,300})"?, line (\d+)/g).at(-1) ?? places(/([\w./-]{1,300})[:(]\[?(\d+)/g)[0];
}
