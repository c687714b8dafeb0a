// Runs on the audio thread, and hands the microphone over in blocks of 16-bit samples.

const BLOCK_SAMPLES = 2048;

class Capture extends AudioWorkletProcessor {
  #block = new Int16Array(BLOCK_SAMPLES);
  #filled = 0;

  process([[samples = []]]) {
    for (const sample of samples) {
      this.#block[this.#filled++] = Math.round(32767 * Math.min(Math.max(sample, -1), 1));
      if (this.#filled === BLOCK_SAMPLES) {
        this.port.postMessage(this.#block);
        this.#filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("capture", Capture);
