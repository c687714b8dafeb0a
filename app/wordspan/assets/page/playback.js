// Playback of one result: keeps the player, the waveform, the slider and the lit word in step.

import { byId, element } from "./dom.js";
import { clock, count } from "./format.js";
import { Peaks } from "./peaks.js";
import { MediaPlayer, SamplePlayer } from "./players.js";
import { openMedia, openAudio } from "./audio.js";
import { Waveform } from "./waveform.js";
import { lastStarted, wordAt } from "./words.js";

const STEP_S = 5;
const STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };
const SPACE_PLAYS = "body, #name, #position, .word, .stamp";
const UNPLAYABLE = "This browser can't play this file, so its words can't be heard here.";
const UNDRAWN =
  "There is no waveform: this browser can't decode the file, or would need too much memory. " +
  "WAV, MP3 and M4A files of any length get one.";
const SHIFTED = "This browser finds another length for this file, so words may play out of step.";

const [canvas, button, slider, detail] = ["waveform", "play", "position", "detail"].map(byId);

export class Playback {
  #transcript;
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

  constructor(file, transcript, view, warn, signal) {
    [this.#transcript, this.#view, this.#warn, this.#signal] = [transcript, view, warn, signal];
    this.#peaks = new Peaks(transcript.samples / transcript.sample_rate);
    this.#waveform = new Waveform(canvas, byId("overview"), this.#peaks, transcript.words);
    slider.max = transcript.duration;
    button.disabled = true;
    detail.textContent = transcript.words.length ? "Click a word to hear it." : "";
    this.#addListeners();
    this.#opened = this.#open(file);
    this.#redraw();
  }

  async #open(file) {
    const audio = await openAudio(file, this.#transcript);
    const media = audio ? null : await openMedia(file);
    const offsetS = this.#transcript.offset ?? 0;
    this.#player = audio ? new SamplePlayer(audio) : media && new MediaPlayer(media, offsetS);
    if (this.#signal.aborted) return this.#player?.close();
    this.#signal.addEventListener("abort", () => this.#player?.close());
    button.disabled = !this.#player;
    if (audio?.isShifted) this.#warn(SHIFTED);
    if (audio) this.#measure(audio);
    else this.#warn(media ? UNDRAWN : UNPLAYABLE);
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
      const index = wordAt(this.#transcript.words, timeS);
      if (index < 0) this.#seek(timeS);
      else this.playWord(index);
    });
    on(document, "keydown", (event) => {
      if (event.key !== " " || !event.target.matches(SPACE_PLAYS)) return;
      event.preventDefault();
      if (!event.repeat) this.toggle();
    });
    on(window, "resize", () => this.#redraw());
    on(matchMedia("(prefers-color-scheme: dark)"), "change", () => this.#redraw());
  }

  #span(index) {
    const { words, sample_rate: rate } = this.#transcript;
    return [words[index].start_sample / rate, words[index].end_sample / rate];
  }

  #describe(index) {
    const word = this.#transcript.words[index];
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

  playWord(index) {
    this.choose(index);
    this.#play(...this.#span(index), index);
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
    this.#view.reveal(lastStarted(this.#transcript.words, this.#timeS));
    if (goesOn) this.#play(this.#timeS, this.#peaks.durationS);
  }

  #pause() {
    this.#playing = null;
    this.#player?.stop();
    this.#redraw();
  }

  /** After a single `word`, the playhead goes back to its start. */
  async #play(fromS, toS, word) {
    const playing = (this.#playing = { word });
    await this.#opened;
    if (this.#playing !== playing || this.#signal.aborted) return;
    playing.hasBegun = Boolean(this.#player);
    this.#redraw();
    await this.#player?.play(fromS, toS).catch(() => this.#warn(UNPLAYABLE));
    if (this.#playing !== playing) return;
    this.#timeS = word === undefined ? toS : fromS;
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
    const { words, duration } = this.#transcript;
    const playing = this.#playing?.hasBegun ? this.#playing : null;
    if (playing) this.#timeS = this.#player.time;
    const current = playing ? (playing.word ?? wordAt(words, this.#timeS)) : -1;
    if (current >= 0 && current !== this.#chosen) this.#describe(current);
    this.#waveform.draw(this.#timeS, playing ? current : this.#chosen);
    this.#view.light(current);
    slider.value = this.#timeS;
    slider.ariaValueText = clock(this.#timeS);
    button.ariaLabel = playing ? "Pause" : "Play";
    const times = [this.#timeS, duration].map((seconds) => clock(Math.round(seconds)));
    byId("clock").textContent = times.join(" / ");
    if (playing) this.#redraw();
  }
}
