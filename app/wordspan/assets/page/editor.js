// A transcript under correction, with its history. Words are named by their index in the whole.

import * as edit from "./segments.js";
import { rest } from "./server.js";
import { retime, sharedOut, soundAlike } from "./timing.js";
import { HIDDEN, isDoubtful } from "./words.js";

const UNTIMED = "The new words could not be timed, so they share the time of the old ones.";
const PATIENCE_MS = 3000; // After that, new words go out with the times that they share.
const [OPENING, CLOSING] = [/^[\p{Ps}\p{Pi}"¿¡]*/u, /(?<=[^\p{P}])\p{P}*$/u];
const POSSESSIVE = /['’]s\p{P}*$/u;

export class Editor extends EventTarget {
  #history;
  #now = 0;
  #retiming = Promise.resolve();

  /** `audio` is a promise. */
  constructor(transcript, audio, warn, signal) {
    super();
    Object.assign(this, { audio, warn, signal });
    this.#history = [{ base: transcript, segments: edit.fromTranscript(transcript), transcript }];
    this.words = this.segments.flatMap(({ words }) => words);
  }

  get segments() {
    return this.#history[this.#now].segments;
  }

  get canUndo() {
    return this.#now > 0;
  }

  get canRedo() {
    return this.#now < this.#history.length - 1;
  }

  /** The same object, until something changes. */
  get transcript() {
    const step = this.#history[this.#now];
    return (step.transcript ??= edit.toTranscript(step.base, step.segments));
  }

  /** The transcript, once its new words have their times. */
  settled = () => Promise.race([this.#retiming, rest(PATIENCE_MS)]).then(() => this.transcript);

  /** With what another tab has made of it. Undoing would now undo that too, so the history goes. */
  replace(transcript) {
    [this.#history, this.#now] = [[this.#stepFor(transcript)], 0];
    this.#changed();
  }

  /** With what the server has made of it. */
  commitTranscript(transcript) {
    const step = this.#stepFor(transcript);
    this.#history.splice(++this.#now, Infinity, step);
    this.#changed();
  }

  /** Segments that have not changed stay the same objects, and so are not drawn again. */
  #stepFor(transcript) {
    const known = new Map(this.segments.map((own) => [edit.segmentKey(own), own]));
    const segments = edit
      .fromTranscript(transcript)
      .map((own) => known.get(edit.segmentKey(own)) ?? own);
    return { base: transcript, segments, transcript };
  }

  /** A word's segment, and its place in that. */
  locate(index) {
    let [row, at] = [0, index];
    while (at >= this.segments[row].words.length) at -= this.segments[row++].words.length;
    return [row, at];
  }

  /** Round the end, if need be. `step` is 1 or -1. */
  nextDoubt(index, step) {
    const { length } = this.words;
    for (let count = 1; count <= length; count++) {
      const next = (index + count * step + 2 * length) % length;
      if (isDoubtful(this.words[next])) return next;
    }
    return -1;
  }

  undo() {
    if (this.canUndo) this.#changed(this.#history[this.#now--].index);
  }

  redo() {
    if (this.canRedo) this.#changed(this.#history[++this.#now].index);
  }

  split(index) {
    this.#commit(edit.split(this.segments, ...this.locate(index)), index);
  }

  join(index) {
    this.#commit(edit.join(this.segments, this.locate(index)[0]), index);
  }

  setSpeaker(index, speaker, scope) {
    this.#commit(edit.withSpeaker(this.segments, this.locate(index)[0], speaker, scope), index);
  }

  /** The word is right as it is. */
  accept(index) {
    const [row, at] = this.locate(index);
    const sure = { ...this.words[index], confidence: 1 };
    if (sure.speaker_confidence < 1) sure.speaker_confidence = 1;
    this.#commit(edit.withWords(this.segments, row, at, at + 1, [sure]), index);
  }

  /** This one word. Subtitles that were aligned would still hold it, and so become plain lines. */
  hide(index) {
    const [row, at] = this.locate(index);
    const hidden = { ...this.words[index], word: HIDDEN, confidence: 1 };
    this.#commit(
      edit.withWords(this.segments, row, at, at + 1, [hidden], { isReshaped: true }),
      index,
    );
  }

  /** In one step. Each run is `[from, to]`, and keeps its marks and its time. */
  replaceRuns(runs, text, { keepsPossessive }) {
    let { segments } = this;
    for (const [from, to] of runs.toReversed()) {
      const [[row, at], old] = [this.locate(from), this.words.slice(from, to)];
      const { word: last } = old.at(-1);
      const [closing = ""] = (keepsPossessive && POSSESSIVE.exec(last)) || CLOSING.exec(last) || [];
      const whole = text.trim() && OPENING.exec(old[0].word)[0] + text.trim() + closing;
      const typed = edit.typedWords(whole && old[0].space + whole);
      const added = sharedOut(typed, old, this.#rate).map((word) => ({ ...word, confidence: 1 }));
      segments = edit.withWords(segments, row, at, at + old.length, added);
    }
    this.#commit(segments, runs[0][0]);
  }

  get #rate() {
    return this.#history[0].base.sample_rate;
  }

  /** Gives the word's segment a new text. */
  rewrite(index, text) {
    const [row, at] = this.locate(index);
    const { words } = this.segments[row];
    let { from, to, typed } = edit.difference(words, text);
    if (from === to && !typed.length) return;
    if (from === to) {
      // An added word has no time of its own, so it shares its neighbours'.
      const [left, right] = [words.slice(Math.max(from - 1, 0), from), words.slice(to, to + 1)];
      typed = [...left, ...typed, ...right].map(({ space, word }) => ({ space, word }));
      [from, to] = [from - left.length, to + right.length];
    }
    if (!from && typed.length) typed[0].space = words[0].space;
    const [old, first] = [words.slice(from, to), index - at + from];
    const added = sharedOut(typed, old, this.#rate);
    const neighbours = this.#neighbours(first, first + old.length);
    this.#commit(edit.withWords(this.segments, row, from, to, added), first);
    if (added.length && !soundAlike(typed, old)) this.#retime(added, neighbours);
  }

  #neighbours(from, to) {
    const isOwn = ({ channel }) => channel === this.words[from].channel;
    return {
      before: this.words.slice(0, from).findLast(isOwn),
      after: this.words.slice(to).find(isOwn),
    };
  }

  /** In place, so that every step of the history that holds these words gets their times. */
  #retime(words, neighbours) {
    this.#retiming = this.#retiming.then(async () => {
      try {
        await retime(words, neighbours, await this.audio, this.#history[0].base, this.signal);
        for (const step of this.#history) if (step.transcript !== step.base) step.transcript = null;
        this.dispatchEvent(new Event("retimed"));
        this.#changed();
      } catch (error) {
        this.warn(`${UNTIMED} ${error.message}`);
      }
    });
  }

  #commit(segments, index) {
    if (segments === this.segments) return;
    const { base } = this.#history[this.#now];
    this.#history.splice(++this.#now, Infinity, { base, segments, index });
    this.#changed(index);
  }

  /** The event's detail is the word to go to, if there is one. */
  #changed(index) {
    this.words = this.segments.flatMap(({ words }) => words);
    const detail = index === undefined ? -1 : Math.min(index, this.words.length - 1);
    this.dispatchEvent(new CustomEvent("change", { detail }));
  }
}
