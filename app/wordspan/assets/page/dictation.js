// Recording: the microphone goes to `/stream`, and is kept as it comes, with its words.

import { openStream } from "./api.js";
import { toWav } from "./audio.js";
import { byId, showText } from "./dom.js";
import { clock } from "./format.js";
import { showLive } from "./result.js";
import { fromTranscript, spaceBetween, toSegment } from "./segments.js";
import { keep, keepBlock } from "./storage.js";

const LOST = "The connection to the server broke.";
const HURRIED = "The server had not finished, so the last words may be wrong or missing.";
const RELOADED = "The page was closed while it was recording.";
const KEPT = "The recording is kept, and can be transcribed again.";
const UNKEPT =
  "This browser can't keep the recording. Don't close the tab until you have saved it.";
const SOURCE = { name: "recording.wav", isRecorded: true };
const KEEP_EVERY_S = 1;

const [panel, stop, level] = ["live", "stop", "level"].map(byId);

/** Resolves with a piece of work, after Stop or when the server ends the stream. */
export async function dictate(id, microphone, fields) {
  const socket = await openStream([...fields, ["sample_rate", microphone.rate]]);
  const take = new Take(id, Object.fromEntries(fields), microphone.rate);
  try {
    const failure = await new Promise((resolve, reject) => {
      const finish = () => {
        microphone.close();
        socket.send(JSON.stringify({ type: "end" }));
        showPanel("Waiting for the last words", "Keep what is here", () => resolve(HURRIED));
        level.removeAttribute("value");
      };
      socket.onclose = () => resolve(LOST);
      socket.onmessage = ({ data }) => {
        const message = JSON.parse(data);
        if (message.type === "done" || message.error) resolve(message.error?.message);
        else take.addMessage(message);
      };
      const onBlock = (block) => {
        socket.send(block);
        take.addBlock(block);
      };
      microphone.start(onBlock, finish).then(() => showPanel("Listening", "Stop", finish), reject);
    });
    if (!take.blocks.length) throw new Error(failure ?? "Nothing was recorded.");
    return await recorded(take, failure);
  } finally {
    microphone.close();
    socket.onmessage = socket.onclose = null;
    socket.close();
    panel.hidden = byId("live-warning").hidden = true;
  }
}

/** A dictation's blocks become its file. */
async function recorded({ blocks, transcript }, failure) {
  const file = await toWav(blocks, transcript.sample_rate);
  const warnings = [...transcript.warnings, ...(failure ? [`${failure} ${KEPT}`] : [])];
  return { source: SOURCE, file, transcript: { ...transcript, warnings } };
}

export const recovered = (work) => recorded(work, RELOADED);

function showPanel(state, label, onclick) {
  byId("live-state").textContent = state;
  Object.assign(stop, { textContent: label, onclick });
  panel.hidden = false;
  stop.focus();
}

class Take {
  blocks = [];
  #view = showLive();
  #finals = [];
  #rows = [];
  #partial = [];
  #warnings = [];
  #samples = 0;
  #kept = { blocks: 0, samples: 0 };

  constructor(id, { language, model = "" }, rate) {
    this.id = id;
    this.facts = { language: language || null, model, sample_rate: rate };
  }

  /** In the shape of `/transcribe`'s answer, with a segment for each final, and for the partial. */
  get transcript() {
    const parts = [...this.#finals, ...this.#partial];
    const samples = this.#samples;
    return {
      text: parts.reduce((before, { text }) => before + spaceBetween(before, text) + text, ""),
      ...this.facts,
      samples,
      duration: Number((samples / this.facts.sample_rate).toFixed(3)),
      offset: 0,
      words: parts.flatMap(({ words }) => words),
      segments: parts.map(({ words, text }) => ({
        ...toSegment(words, text),
        speaker: words[0].speaker,
      })),
      warnings: this.#warnings,
    };
  }

  addMessage({ type, text, words, warnings = [] }) {
    this.#warnings.push(...warnings);
    this.#partial = type === "partial" && words.length ? [{ text, words }] : [];
    if (type === "final" && words.length) {
      this.#finals.push({ text, words });
      this.#rows.push(
        ...fromTranscript({ text, words, segments: [{ text, speaker: words[0].speaker }] }),
      );
      this.#view.show(this.#rows);
    }
    this.#view.showPartial(this.#partial[0]?.text, words[0]?.start);
  }

  addBlock(block) {
    const [rate, kept] = [this.facts.sample_rate, this.#kept];
    this.blocks.push(block);
    this.#samples += block.length;
    level.value = Math.sqrt(
      block.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0) / 32768,
    );
    byId("live-time").textContent = clock(this.#samples / rate);
    if (this.#samples - kept.samples < KEEP_EVERY_S * rate) return;
    this.#kept = { blocks: this.blocks.length, samples: this.#samples };
    const fresh = keepBlock(this.id, kept.blocks, new Blob(this.blocks.slice(kept.blocks)));
    const words = keep(this.id, { source: SOURCE, transcript: this.transcript });
    Promise.all([fresh, words]).catch(() => showText(byId("live-warning"), UNKEPT));
  }
}
