// Playback of one result: keeps the player, the picture, the waveform, the slider and the
// lit word in step.

import { byId, element } from "./dom.js";
import { clock, count } from "./format.js";
import { Peaks } from "./peaks.js";
import { Player } from "./player.js";
import { Waveform } from "./waveform.js";
import { lastStarted, wordAt } from "./words.js";

const STEP_S = 5;
const STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };
const SPACE_PLAYS = "body, #name, #position, .word, .stamp";
const CONTEXT_S = 0.6; // Around a doubtful word, which can't be judged alone.
const UNPLAYABLE = "The recording can't be played.";

const [canvas, button, slider, detail] = ["waveform", "play", "position", "detail"].map(byId);

export class Playback {
  #editor;
  #picture;
  #rate;
  #view;
  #signal;
  #warn;
  #peaks;
  #waveform;
  #player;
  #opened;
  #timeS = 0;
  #chosen = -1;
  #playing = null;
  #isDue = false;

  constructor(editor, view, picture, warn, signal) {
    [this.#editor, this.#view, this.#picture] = [editor, view, picture];
    [this.#warn, this.#signal] = [warn, signal];
    const { samples, sample_rate, duration } = editor.transcript;
    [this.#rate, this.#peaks] = [sample_rate, new Peaks(samples / sample_rate)];
    this.#waveform = new Waveform(canvas, byId("overview"), this.#peaks, editor);
    slider.max = duration;
    button.disabled = true;
    detail.textContent = editor.words.length
      ? "Click a word to hear it, and twice to correct it."
      : "";
    this.#addListeners();
    this.#opened = this.#open().catch((error) => warn(`${UNPLAYABLE} ${error.message}`));
    this.#redraw();
  }

  get chosen() {
    return this.#chosen;
  }

  async #open() {
    const audio = await this.#editor.audio;
    if (this.#signal.aborted) return;
    this.#player = new Player(audio);
    this.#signal.addEventListener("abort", () => this.#player.close());
    button.disabled = false;
    this.#measure(audio);
  }

  async #measure(audio) {
    try {
      for await (const _ of this.#peaks.measure(audio)) {
        if (this.#signal.aborted) return;
        this.#redraw();
      }
    } catch {
      this.#warn("This browser can't decode all of this file, so its waveform is not complete.");
    }
  }

  #addListeners() {
    const signal = this.#signal;
    const on = (target, type, listener) => target.addEventListener(type, listener, { signal });
    on(button, "click", () => this.toggle());
    on(slider, "input", () => this.#seek(slider.valueAsNumber));
    on(slider, "keydown", (event) => {
      if (!(event.key in STEPS)) return;
      event.preventDefault();
      this.#seek(this.#timeS + STEPS[event.key] * Math.min(STEP_S, this.#peaks.durationS / 10));
    });
    on(canvas, "click", ({ offsetX }) => {
      const timeS = this.#waveform.timeAt(offsetX);
      const index = wordAt(this.#editor.words, timeS);
      if (index < 0) this.#seek(timeS);
      else this.playWord(index);
    });
    on(document, "keydown", (event) => {
      if (event.key !== " " || !event.target.matches(SPACE_PLAYS)) return;
      event.preventDefault();
      if (!event.repeat) this.toggle();
    });
    on(this.#editor, "change", () => this.#redraw());
    on(window, "resize", () => this.#redraw());
    on(matchMedia("(prefers-color-scheme: dark)"), "change", () => this.#redraw());
  }

  #span(index) {
    const [{ words }, rate] = [this.#editor, this.#rate];
    return [words[index].start_sample / rate, words[index].end_sample / rate];
  }

  #describe(index) {
    const word = this.#editor.words[index];
    const samples = ` · samples ${count(word.start_sample)}–${count(word.end_sample)}`;
    detail.replaceChildren(
      element("bdi", {}, word.word),
      ` ${word.start.toFixed(3)}–${word.end.toFixed(3)} s`,
      element("span", { className: "samples" }, samples),
      ` · ${Math.round(100 * word.confidence)}% sure`,
    );
    this.#chosen = index;
    this.#view.choose(index);
  }

  choose(index) {
    this.#pause();
    this.#describe(index);
    this.#timeS = this.#span(index)[0];
  }

  playWord(index, { inContext = false } = {}) {
    const [[startS, endS], spareS] = [this.#span(index), inContext ? CONTEXT_S : 0];
    this.choose(index);
    this.#play(Math.max(startS - spareS, 0), Math.min(endS + spareS, this.#peaks.durationS), index);
  }

  playFrom(index) {
    this.choose(index);
    this.#play(this.#timeS, this.#peaks.durationS);
  }

  toggle() {
    const endS = this.#peaks.durationS;
    if (this.#playing) this.#pause();
    else this.#play(this.#timeS < endS - 0.01 ? this.#timeS : 0, endS);
  }

  #seek(timeS) {
    const goesOn = this.#playing && this.#playing.word === undefined;
    this.#pause();
    this.#timeS = Math.min(Math.max(timeS, 0), this.#peaks.durationS);
    this.#view.reveal(lastStarted(this.#editor.words, this.#timeS));
    if (goesOn) this.#play(this.#timeS, this.#peaks.durationS);
  }

  #pause() {
    this.#playing = null;
    this.#player?.stop();
    this.#redraw();
  }

  /** After a single `word`, the playhead goes back to its start. */
  async #play(fromS, toS, word) {
    const [playing, restS] = [(this.#playing = { word }), this.#timeS];
    await this.#opened;
    if (this.#playing !== playing || this.#signal.aborted) return;
    playing.hasBegun = Boolean(this.#player);
    this.#redraw();
    await this.#player?.play(fromS, toS).catch(() => this.#warn(UNPLAYABLE));
    if (this.#playing !== playing) return;
    this.#timeS = word === undefined ? toS : restS;
    this.#pause();
  }

  #redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      if (!this.#signal.aborted) this.#draw();
    });
  }

  #draw() {
    const [{ words }, duration] = [this.#editor, this.#peaks.durationS];
    const playing = this.#playing?.hasBegun ? this.#playing : null;
    if (playing) this.#timeS = this.#player.time;
    const current = playing ? (playing.word ?? wordAt(words, this.#timeS)) : -1;
    if (current >= 0 && current !== this.#chosen) this.#describe(current);
    this.#waveform.draw(this.#timeS, playing ? current : this.#chosen);
    this.#view.light(current);
    this.#picture.follow(this.#timeS, Boolean(playing));
    slider.value = this.#timeS;
    slider.ariaValueText = clock(this.#timeS);
    button.ariaLabel = playing ? "Pause" : "Play";
    const times = [this.#timeS, duration].map((seconds) => clock(Math.round(seconds)));
    byId("clock").textContent = times.join(" / ");
    if (playing) this.#redraw();
  }
}
