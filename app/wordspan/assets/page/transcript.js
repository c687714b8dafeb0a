// The transcript: a row for each segment, with words that can be chosen and typed over.

import { element } from "./dom.js";
import { clock } from "./format.js";
import { textOf } from "./segments.js";
import { hasUnsureSpeaker, isDoubtful, shade } from "./words.js";

const FOLLOW_AFTER_MS = 4000; // Whoever scrolls away during playback is left to read.
const MAX_HUES = 6;

export class TranscriptView {
  #root;
  #rows = new Map();
  #spans = [];
  #rowStarts = [];
  #hues = new Map();
  #highlighted = {};
  #partial;
  #scrolledAt = -Infinity;

  #offsetS;
  #marked = [];
  #finishTyping;

  constructor(root, offsetS, signal) {
    [this.#root, this.#offsetS] = [root, offsetS];
    root.replaceChildren();
    for (const type of ["wheel", "touchmove"]) {
      addEventListener(type, () => (this.#scrolledAt = performance.now()), {
        signal,
        passive: true,
      });
    }
  }

  /** Rows whose segments are the same objects as before stay as they are. */
  show(segments) {
    const rows = new Map(segments.map((own) => [own, this.#rows.get(own) ?? this.#row(own)]));
    for (const [segment, { row }] of this.#rows) if (!rows.has(segment)) row.remove();
    let next = this.#root.firstChild;
    [this.#rows, this.#spans, this.#rowStarts] = [rows, [], []];
    for (const { row, spans } of rows.values()) {
      if (row === next) next = row.nextSibling;
      else this.#root.insertBefore(row, next);
      this.#rowStarts.push(this.#spans.length);
      this.#spans.push(...spans);
    }
    if (!this.#highlighted.chosen?.isConnected && this.#spans.length) this.#spans[0].tabIndex = 0;
  }

  /** For words that have been timed anew, in place. */
  refreshTimes() {
    for (const [{ words }, { row }] of this.#rows) {
      const text = clock(words[0].start + this.#offsetS);
      if (row.firstChild.textContent !== text) row.firstChild.textContent = text;
    }
  }

  /** `runs` of words, each as `[from, to]`. */
  mark(runs) {
    for (const span of this.#marked) span.classList.remove("found");
    this.#marked = runs.flatMap((run) => this.#spans.slice(...run));
    for (const span of this.#marked) span.classList.add("found");
  }

  get isTyping() {
    return Boolean(this.#finishTyping);
  }

  finishTyping() {
    this.#finishTyping?.();
  }

  #row({ speaker, words }) {
    const time = clock(words[0].start + this.#offsetS);
    const stamp = element("button", { className: "stamp", tabIndex: -1 }, time);
    stamp.title = "Play from here";
    const spans = words.map(wordSpan);
    const line = element(
      "p",
      { dir: "auto" },
      ...spans.flatMap((span, at) => [at ? words[at].space : "", span]),
    );
    const row = element("div", { className: "segment" }, stamp, line);
    if (speaker) {
      if (!this.#hues.has(speaker)) this.#hues.set(speaker, this.#hues.size % MAX_HUES);
      const label = element("button", { className: "speaker", tabIndex: -1, dir: "auto" }, speaker);
      label.title = "Change the speaker";
      label.style.setProperty(
        "--hue",
        175 + (360 / MAX_HUES) * ((this.#hues.get(speaker) * 2.5) % MAX_HUES),
      );
      stamp.after(label);
    }
    return { row, spans };
  }

  /** Of a word, or of the first in the row of a stamp or a label. -1 for anything else. */
  indexOf(target) {
    if (!target.matches(".word, .stamp, .speaker")) return -1;
    return this.#spans.indexOf(
      target.matches(".word") ? target : target.parentNode.querySelector(".word"),
    );
  }

  /** The word that a key moves to, if it moves. */
  neighbour(index, key) {
    const last = this.#spans.length - 1;
    return {
      ArrowLeft: Math.max(index - 1, 0),
      ArrowRight: Math.min(index + 1, last),
      ArrowUp: this.#rowStarts.findLast((start) => start < index) ?? 0,
      ArrowDown: this.#rowStarts.find((start) => start > index) ?? last,
      Home: 0,
      End: last,
    }[key];
  }

  /** Opens a segment's text, with the word `at` selected. Gives `onDone` the text, or null. */
  type(segment, at, onDone) {
    this.finishTyping();
    if (!this.#rows.has(segment)) return;
    const line = this.#rows.get(segment).row.lastChild;
    const field = element("textarea", {
      value: textOf(segment.words),
      dir: "auto",
      ariaLabel: "Correction",
    });
    const end = textOf(segment.words.slice(0, at + 1)).length;
    const finish = (text) => {
      field.onblur = this.#finishTyping = null;
      box.replaceWith(line);
      onDone(text);
      this.#root.dispatchEvent(new Event("typed"));
    };
    const save = element(
      "button",
      { className: "primary", onclick: () => finish(field.value) },
      "Save",
    );
    const cancel = element("button", { onclick: () => finish(null) }, "Cancel");
    const box = element("div", { className: "typing" }, field, save, cancel);
    this.#finishTyping = () => finish(field.value);
    for (const button of [save, cancel]) button.onmousedown = (event) => event.preventDefault();
    field.style.height = `${line.offsetHeight}px`;
    field.oninput = () => (field.style.height = `${field.scrollHeight}px`);
    field.onblur = () => document.hasFocus() && finish(field.value);
    field.onkeydown = (event) => {
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      finish(event.key === "Enter" ? field.value : null);
    };
    line.replaceWith(box);
    field.focus();
    field.setSelectionRange(
      end - segment.words[at].word.length,
      end - trailingMarks(segment.words[at].word),
    );
  }

  /** Words that may still change. They replace the last such. */
  showPartial(text, startS) {
    this.#partial?.remove();
    if (!text) return;
    const stamp = element("button", { className: "stamp", disabled: true }, clock(startS));
    const line = element("p", { dir: "auto" }, text);
    this.#partial = element("div", { className: "segment partial" }, stamp, line);
    this.#root.append(this.#partial);
    this.#follow(this.#partial);
  }

  /** The chosen word is the transcript's one stop for the Tab key, and takes the focus along. */
  choose(index) {
    for (const span of [this.#highlighted.chosen, this.#spans[0]]) if (span) span.tabIndex = -1;
    const span = this.#highlight("chosen", index);
    if (!span) return;
    span.tabIndex = 0;
    if (document.activeElement.matches(".word")) span.focus({ preventScroll: true });
  }

  focus(index) {
    this.#spans[index]?.focus({ preventScroll: true });
    this.reveal(index);
  }

  light(index) {
    if (this.#spans[index] !== this.#highlighted.current)
      this.#follow(this.#highlight("current", index));
  }

  reveal(index) {
    this.#spans[index]?.scrollIntoView({ block: "nearest" });
  }

  #highlight(name, index) {
    this.#highlighted[name]?.classList.remove(name);
    this.#highlighted[name] = this.#spans[index];
    this.#highlighted[name]?.classList.add(name);
    return this.#highlighted[name];
  }

  #follow(target) {
    const isTyping = document.activeElement.matches("#transcript textarea");
    if (isTyping || performance.now() - this.#scrolledAt < FOLLOW_AFTER_MS) return;
    target?.scrollIntoView({ block: "nearest" });
  }
}

/** Typing over a word leaves these. */
const trailingMarks = (word) => word.match(/(?<=[^\p{P}])\p{P}*$/u)?.[0].length ?? 0;

function wordSpan(word) {
  const span = element("span", { className: "word", role: "button", tabIndex: -1 }, word.word);
  if (isDoubtful(word)) {
    span.style.setProperty("--shade", `${Math.round(100 * shade(word))}%`);
    span.classList.add("unsure");
    span.classList.toggle("unsure-speaker", hasUnsureSpeaker(word));
  }
  return span;
}
