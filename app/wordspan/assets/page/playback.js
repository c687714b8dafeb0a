// Playback of one result: keeps the player, the picture, the waveform, the slider and the
// lit word in step.

import { byId, element } from "./dom.js";
import { clock, count } from "./format.js";
import { Peaks } from "./peaks.js";
import { Player } from "./player.js";
import { rest } from "./server.js";
import { Waveform } from "./waveform.js";
import { hasUnsureSpeaker, lastStarted, wordAt } from "./words.js";

const STEP_S = 5;
const STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };
const SPACE_PLAYS = "body, #name, #position, .word, .stamp";
const CONTEXT_S = 0.6; // Around a doubtful word, which can't be judged alone.
const [IDLE_MS, OUTLINE_MS] = [50, 300];
// After a frame that comes late, drawing rests for this many times as long. The decoder needs the time.
const REST_FACTOR = 2;
const FRAME_MS = 20;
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
  #offsetS;

  constructor(editor, view, picture, warn, signal) {
    [this.#editor, this.#view, this.#picture] = [editor, view, picture];
    [this.#warn, this.#signal] = [warn, signal];
    const { samples, sample_rate, duration, offset } = editor.transcript;
    this.#offsetS = offset ?? 0; // Times are shown as a player has them, as the subtitles' are.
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
    let drawnAt = 0;
    try {
      for await (const _ of this.#peaks.measure(audio)) {
        while (this.#playing && !this.#playing.hasBegun) await rest(IDLE_MS);
        if (this.#signal.aborted) return;
        if (performance.now() - drawnAt < OUTLINE_MS) continue;
        drawnAt = performance.now();
        this.#redraw();
      }
      this.#redraw();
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
    on(
      this.#editor,
      "retimed",
      () => this.#editor.words[this.#chosen] && this.#showDetail(this.#chosen),
    );
    on(this.#editor, "change", () => this.#redraw());
    on(window, "resize", () => this.#redraw());
    on(matchMedia("(prefers-color-scheme: dark)"), "change", () => this.#redraw());
  }

  #span(index) {
    const [{ words }, rate] = [this.#editor, this.#rate];
    return [words[index].start_sample / rate, words[index].end_sample / rate];
  }

  #showDetail(index) {
    const word = this.#editor.words[index];
    const samples = ` · samples ${count(word.start_sample)}–${count(word.end_sample)}`;
    const [start, end] = [word.start, word.end].map((timeS) => (timeS + this.#offsetS).toFixed(3));
    detail.replaceChildren(
      element("bdi", {}, word.word),
      ` ${start}–${end} s`,
      element("span", { className: "samples" }, samples),
      ` · ${Math.round(100 * word.confidence)}% sure`,
      hasUnsureSpeaker(word) ? " · the speaker is unsure" : "",
    );
  }

  #describe(index) {
    this.#showDetail(index);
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

  playAt(timeS) {
    const index = Math.max(lastStarted(this.#editor.words, timeS), 0);
    if (this.#editor.words.length) this.choose(index);
    this.#view.focus(index);
    this.#timeS = timeS;
    this.#play(Math.max(timeS - CONTEXT_S, 0), this.#peaks.durationS);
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
    const onStart = () => {
      playing.hasBegun = true;
      this.#redraw();
    };
    await this.#player?.play(fromS, toS, onStart).catch(() => this.#warn(UNPLAYABLE));
    if (this.#playing !== playing) return;
    this.#timeS = word === undefined ? toS : restS;
    this.#pause();
  }

  #redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    const askedAt = performance.now();
    requestAnimationFrame(async () => {
      if (this.#signal.aborted) return;
      this.#isDue = false;
      this.#draw();
      if (!this.#playing?.hasBegun) return;
      const lateMs = performance.now() - askedAt - FRAME_MS;
      if (lateMs > 0) await rest(Math.min(REST_FACTOR * lateMs, OUTLINE_MS));
      this.#redraw();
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
    slider.ariaValueText = clock(this.#timeS + this.#offsetS);
    button.ariaLabel = playing ? "Pause" : "Play";
    const times = [this.#timeS, duration].map((seconds) =>
      clock(Math.round(seconds + this.#offsetS)),
    );
    byId("clock").textContent = times.join(" / ");
  }
}
