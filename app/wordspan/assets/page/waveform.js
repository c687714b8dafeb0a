// Draws a few seconds of the waveform with their words, and an overview of the whole.

import { lastStarted, shade } from "./words.js";

const PIXELS_PER_S = 200;
const MAX_SQUEEZE = 1.5; // A recording that nearly fits is shown whole.
const LABEL_HEIGHT = 28;
const MARGIN = 0.08; // The view turns its page when the playhead is this near an edge.

function prepared(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [columns, rows] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== columns || canvas.height !== rows) {
    Object.assign(canvas, { width: columns, height: rows });
  }
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  const style = getComputedStyle(canvas);
  const fill = (colour, globalAlpha = 1) =>
    Object.assign(context, { fillStyle: style.getPropertyValue(`--${colour}`), globalAlpha });
  context.font = `13px ${style.fontFamily}`;
  return { context, fill, width, height };
}

export class Waveform {
  #startS = 0;

  constructor(detail, overview, peaks, editor) {
    Object.assign(this, { detail, overview, peaks, editor });
  }

  get words() {
    return this.editor.words;
  }

  get #spanS() {
    const [spanS, wholeS] = [this.detail.clientWidth / PIXELS_PER_S, this.peaks.durationS];
    return wholeS < MAX_SQUEEZE * spanS ? wholeS : spanS;
  }

  timeAt(x) {
    return this.#startS + (this.#spanS * x) / this.detail.clientWidth;
  }

  /** `lit` is the index of the word that stands out. */
  draw(timeS, lit) {
    const spanS = this.#spanS;
    const place = (timeS - this.#startS) / spanS;
    if (place < 0 || place > 1 - MARGIN) this.#startS = timeS - 2 * MARGIN * spanS;
    this.#startS = Math.max(Math.min(this.#startS, this.peaks.durationS - spanS), 0);
    this.#drawDetail(timeS, lit);
    this.#drawOverview(timeS);
  }

  #drawDetail(timeS, lit) {
    const { context, fill, width, height } = prepared(this.detail);
    const xOf = (seconds) => ((seconds - this.#startS) / this.#spanS) * width;
    const floor = height - LABEL_HEIGHT;
    context.textAlign = "center";
    const first = Math.max(lastStarted(this.words, this.#startS), 0);
    for (let index = first; xOf(this.words[index]?.start) < width; index++) {
      const word = this.words[index];
      const left = xOf(word.start) + 1;
      const size = Math.max(xOf(word.end) - left - 1, 1);
      fill("accent", index === lit ? 0.16 : 0.05).fillRect(left, 0, size, floor);
      context.beginPath();
      context.roundRect(left, floor, size, LABEL_HEIGHT - 4, [0, 0, 5, 5]);
      fill("accent", index === lit ? 1 : 0.12).fill();
      if (index !== lit) fill("doubt", shade(word)).fill();
      if (context.measureText(word.word).width > 1.6 * (size - 2)) continue;
      const ink = index === lit ? "on-accent" : "ink";
      fill(ink).fillText(word.word, left + size / 2, floor + 16.5, size - 2);
    }
    const [litFrom, litTo] = [this.words[lit]?.start, this.words[lit]?.end].map(xOf);
    for (const [colour, from, to] of [
      ["wave", 0, width],
      ["accent", litFrom, litTo],
    ]) {
      fill(colour);
      for (let x = 3 * Math.ceil(from / 3); x < to; x += 3) {
        const share = this.peaks.height(this.timeAt(x), this.timeAt(x + 3));
        const bar = Math.max(share * (floor - 14), 1);
        context.fillRect(x, (floor - bar) / 2, 2, bar);
      }
    }
    fill("ink").fillRect(Math.min(xOf(timeS), width - 1.5), 0, 1.5, floor);
  }

  #drawOverview(timeS) {
    const { context, fill, width, height } = prepared(this.overview);
    const perPixelS = this.peaks.durationS / width;
    const playhead = Math.min(timeS / perPixelS, width - 2);
    fill("wave");
    for (let x = 3 * Math.floor(width / 3) - 3; x >= 0; x -= 3) {
      if (x < playhead && x + 6 >= playhead) fill("accent");
      const bar = Math.max(this.peaks.height(x * perPixelS, (x + 3) * perPixelS) * (height - 6), 1);
      context.fillRect(x, (height - bar) / 2, 2, bar);
    }
    fill("ink").fillRect(playhead, 0, 2, height);
  }
}
