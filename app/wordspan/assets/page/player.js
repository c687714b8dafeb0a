// Plays decoded samples, so it starts and ends on the very sample. `play` resolves when it has
// ended or been stopped, and meanwhile `time` is what is being heard.

const [FIRST_PIECE_S, PIECE_S] = [2, 10]; // Each is twice the last, so the first comes soon.
const LEAD_S = 0.02;

export class Player {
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

  /** `onStart` is called once there is sound. */
  async play(fromS, toS, onStart) {
    this.stop();
    const context = (this.#context ??= new AudioContext({ sampleRate: this.#audio.rate }));
    const run = (this.#run = { fromS, toS, nodes: new Set() });
    await context.resume();
    let playing; // One piece is decoded and queued while the one before it plays.
    for (let [atS, endS] = [fromS, fromS]; atS < toS && !run.isStopped; atS = endS) {
      endS = Math.min(atS + Math.min(atS - fromS + FIRST_PIECE_S, PIECE_S), toS);
      const buffer = await this.#audio.read(atS, endS);
      if (run.isStopped) return;
      run.startedAt ??= context.currentTime + LEAD_S;
      const node = new AudioBufferSourceNode(context, { buffer });
      node.connect(context.destination);
      node.start(run.startedAt + atS - fromS, 0, buffer.duration);
      run.nodes.add(node);
      if (atS === fromS) onStart();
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
