// A transcript under correction, with its history. Words are named by their index in the whole.

import * as edit from "./segments.js";
import { retime, sharedOut, soundAlike } from "./timing.js";
import { isDoubtful } from "./words.js";

const UNTIMED = "The new words could not be timed, so they share the time of the old ones.";

export class Editor extends EventTarget {
  #original;
  #history;
  #now = 0;
  #retiming = Promise.resolve();

  /** `audio` is a promise. */
  constructor(transcript, audio, warn, signal) {
    super();
    Object.assign(this, { audio, warn, signal });
    this.#original = transcript;
    this.#history = [{ segments: edit.fromTranscript(transcript), index: 0 }];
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

  get transcript() {
    return this.canUndo ? edit.toTranscript(this.#original, this.segments) : this.#original;
  }

  /** The transcript, once its new words have their times. */
  settled = () => this.#retiming.then(() => this.transcript);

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
    this.#commit(edit.withWords(this.segments, row, at, at + 1, [sure]), index);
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
    const added = sharedOut(typed, old, this.#original.sample_rate);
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
        await retime(words, neighbours, await this.audio, this.#original, this.signal);
        this.#changed();
      } catch (error) {
        this.warn(`${UNTIMED} ${error.message}`);
      }
    });
  }

  #commit(segments, index) {
    if (segments === this.segments) return;
    this.#history.splice(++this.#now, Infinity, { segments, index });
    this.#changed(index);
  }

  /** The event's detail is the word to go to, if there is one. */
  #changed(index) {
    this.words = this.segments.flatMap(({ words }) => words);
    const detail = index === undefined ? -1 : Math.min(index, this.words.length - 1);
    this.dispatchEvent(new CustomEvent("change", { detail }));
  }
}
