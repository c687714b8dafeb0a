// A recording's outline: the loudest sample of every few milliseconds.

export const PEAKS_PER_S = 200;
const PIECE_S = 5;

export class Peaks {
  loudest = 0.01;

  constructor(durationS) {
    this.durationS = durationS;
    this.fine = new Float32Array(Math.ceil(durationS * PEAKS_PER_S));
    this.bySecond = new Float32Array(Math.ceil(durationS));
  }

  /** Fills in a piece at a time, and lets the page work in between. */
  async *measure(audio) {
    for (let atS = 0; atS < this.durationS; atS += PIECE_S) {
      const endS = Math.min(atS + PIECE_S, this.durationS);
      const buffer = await audio.read(atS, endS);
      for (let channel = 0; channel < buffer.numberOfChannels; channel++) {
        this.#add(buffer.getChannelData(channel), buffer.sampleRate, atS, endS);
      }
      yield;
      await new Promise((resolve) => setTimeout(resolve));
    }
  }

  #add(samples, rate, fromS, toS) {
    const sampleAt = (index) =>
      Math.min(Math.max(Math.round((index / PEAKS_PER_S - fromS) * rate), 0), samples.length);
    for (let index = fromS * PEAKS_PER_S; index < toS * PEAKS_PER_S; index++) {
      let peak = this.fine[index];
      for (let at = sampleAt(index), end = sampleAt(index + 1); at < end; at++) {
        const size = Math.abs(samples[at]);
        if (size > peak) peak = size;
      }
      const second = Math.floor(index / PEAKS_PER_S);
      this.fine[index] = peak;
      if (peak > this.bySecond[second]) this.bySecond[second] = peak;
      if (peak > this.loudest) this.loudest = Math.min(peak, 1);
    }
  }

  /** The height of a stretch, from 0 to 1. A long one gets the mean of its seconds. */
  height(fromS, toS) {
    if (toS - fromS > 1) {
      const seconds = this.bySecond.subarray(fromS, Math.ceil(toS));
      return Math.min(seconds.reduce((a, b) => a + b, 0) / seconds.length / this.loudest, 1);
    }
    const peaks = this.fine.subarray(fromS * PEAKS_PER_S, Math.ceil(toS * PEAKS_PER_S));
    return Math.min(Math.max(0, ...peaks) / this.loudest, 1);
  }
}
