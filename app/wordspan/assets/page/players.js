// Two ways to play a stretch of a recording. `play` resolves when it has ended or been stopped, and
// meanwhile `time` is what is being heard.

import { closeMedia } from "./audio.js";

const PIECE_S = 10;
const LEAD_S = 0.02;

/** Plays decoded samples, so it starts and ends on the very sample. */
export class SamplePlayer {
  #audio;
  #context;
  #run;

  constructor(audio) {
    this.#audio = audio;
  }

  get time() {
    const { fromS, toS, startedAt = Infinity } = this.#run;
    const playedS = this.#context.currentTime - (this.#context.outputLatency ?? 0) - startedAt;
    return Math.min(fromS + Math.max(playedS, 0), toS);
  }

  async play(fromS, toS) {
    this.stop();
    const context = (this.#context ??= new AudioContext({ sampleRate: this.#audio.rate }));
    const run = (this.#run = { fromS, toS, nodes: new Set() });
    await context.resume();
    let playing; // One piece is decoded and queued while the one before it plays.
    for (let atS = fromS; atS < toS && !run.isStopped; atS += PIECE_S) {
      const endS = Math.min(atS + PIECE_S, toS);
      const { buffer, startS } = await this.#audio.read(atS, endS);
      if (run.isStopped) return;
      run.startedAt ??= context.currentTime + LEAD_S;
      const node = new AudioBufferSourceNode(context, { buffer });
      node.connect(context.destination);
      node.start(run.startedAt + atS - fromS, Math.max(atS - startS, 0), endS - atS);
      run.nodes.add(node);
      const ended = new Promise((resolve) => (node.onended = resolve));
      await playing;
      playing = ended.then(() => run.nodes.delete(node));
    }
    await playing;
  }

  stop() {
    if (!this.#run) return;
    this.#run.isStopped = true;
    for (const node of this.#run.nodes) node.stop();
  }

  close() {
    this.stop();
    this.#context?.close();
  }
}

/** Streams from an audio element, which needs no memory but is stopped by a timer. */
export class MediaPlayer {
  #media;
  #offsetS;
  #finish;

  /** The element keeps the picture's clock, on which the audio begins at `offsetS`. */
  constructor(media, offsetS) {
    this.#media = media;
    this.#offsetS = offsetS;
  }

  get time() {
    return this.#media.currentTime - this.#offsetS;
  }

  play(fromS, toS) {
    this.stop();
    const media = this.#media;
    return new Promise((resolve, reject) => {
      let timer;
      const finish = (this.#finish = () => {
        clearTimeout(timer);
        this.#finish = null;
        media.pause();
        resolve();
      });
      const watch = () => {
        if (this.#finish !== finish) return;
        const leftS = toS - this.time;
        if (leftS < 0.003 || media.paused) finish();
        else timer = setTimeout(watch, Math.min(leftS * 500, 100));
      };
      media.currentTime = fromS + this.#offsetS;
      media.play().then(watch, reject);
    });
  }

  stop() {
    this.#finish?.();
  }

  close() {
    this.stop();
    closeMedia(this.#media);
  }
}
