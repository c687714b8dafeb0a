// The transcript: a row for each segment, with words that can be clicked or reached by keys.

import { element } from "./dom.js";
import { clock } from "./format.js";
import { shade } from "./words.js";

const UNSURE = 0.5;
const FOLLOW_AFTER_MS = 4000; // Whoever scrolls away during playback is left to read.

export class TranscriptView {
  #root;
  #spans = [];
  #indices = new Map();
  #rowStarts = [];
  #highlighted = {};
  #partial;
  #scrolledAt = -Infinity;

  /** Each handler gets a word's index. */
  constructor(root, { onChoose, onPlayWord, onPlayFrom }, signal) {
    this.#root = root;
    root.replaceChildren();
    const on = (target, type, listener) => target.addEventListener(type, listener, { signal });
    on(root, "click", ({ target }) => {
      const index = this.#indices.get(target);
      if (index === undefined || !getSelection().isCollapsed) return;
      (target.matches(".stamp") ? onPlayFrom : onPlayWord)(index);
    });
    on(root, "mousedown", (event) => {
      if (event.detail > 1) event.preventDefault(); // A second click selects nothing.
    });
    on(root, "keydown", (event) => {
      const index = this.#indices.get(event.target);
      if (index === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
      const next = this.#neighbour(index, event.key);
      if (event.key === "Enter" && event.target.matches(".word")) onPlayWord(index);
      if (next === undefined) return;
      event.preventDefault();
      onChoose(next);
      this.#spans[next].focus({ preventScroll: true });
      this.reveal(next);
    });
    for (const type of ["wheel", "touchmove"]) {
      on(window, type, () => (this.#scrolledAt = performance.now()));
    }
  }

  #neighbour(index, key) {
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

  /** Adds a row, with as many more of `words` as its text holds. The text says where spaces go. */
  add({ text, start }, words) {
    const stamp = element("button", { className: "stamp", tabIndex: -1 }, clock(start));
    stamp.title = "Play from here";
    const line = element("p", { dir: "auto" });
    this.#indices.set(stamp, this.#spans.length);
    this.#rowStarts.push(this.#spans.length);
    for (let at = 0; at < text.length && this.#spans.length < words.length; ) {
      const word = words[this.#spans.length];
      if (text[at] === " ") line.append(text[at++]);
      line.append(this.#span(word));
      at += word.word.length;
    }
    this.#root.append(element("div", { className: "segment" }, stamp, line));
  }

  #span(word) {
    const span = element("span", { className: "word", role: "button" }, word.word);
    span.tabIndex = this.#spans.length ? -1 : 0;
    if (shade(word)) span.style.setProperty("--shade", `${Math.round(100 * shade(word))}%`);
    if (word.confidence < UNSURE) span.classList.add("unsure");
    this.#indices.set(span, this.#spans.length);
    this.#spans.push(span);
    return span;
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
    (this.#highlighted.chosen ?? this.#spans[0]).tabIndex = -1;
    const span = this.#highlight("chosen", index);
    span.tabIndex = 0;
    if (document.activeElement.matches(".word")) span.focus({ preventScroll: true });
  }

  light(index) {
    if (this.#spans[index] !== this.#highlighted.current) this.#follow(this.#highlight("current", index));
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
    if (performance.now() - this.#scrolledAt < FOLLOW_AFTER_MS) return;
    target?.scrollIntoView({ block: "nearest" });
  }
}
