// Recording: the microphone goes to `/stream`, and is kept so that its words can be played.

import { openStream } from "./api.js";
import { byId } from "./dom.js";
import { clock } from "./format.js";
import { openMicrophone } from "./microphone.js";
import { clearResult, showLive } from "./result.js";
import { writeWav } from "./wav.js";

const LOST = "The connection to the server broke.";
const KEPT = "The recording is kept, and can be transcribed again.";
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u3000-\u303f\uff00-\uffef]/u;

const [panel, stop] = ["live", "stop"].map(byId);

/** Resolves with the file and its transcript, after Stop or when the server ends the stream. */
export async function dictate(fields) {
  const microphone = await openMicrophone();
  const { rate } = microphone;
  const blocks = [];
  let [socket, samples] = [null, 0];
  try {
    socket = await openStream([...fields, ["sample_rate", rate]]);
    const received = follow(socket, showLive());
    const finish = () => {
      microphone.close();
      stop.disabled = true;
      socket.send(JSON.stringify({ type: "end" }));
    };
    await microphone.start((block) => {
      blocks.push(block);
      samples += block.length;
      socket.send(block);
      showLevel(block, samples / rate);
    }, finish);
    Object.assign(stop, { onclick: finish, disabled: false });
    panel.hidden = false;
    stop.focus();
    const { failure, ...finals } = await received;
    if (!samples) throw new Error(failure ?? "Nothing was recorded.");
    if (failure) finals.warnings.push(`${failure} ${KEPT}`);
    const file = new File([writeWav(blocks, rate)], "recording.wav", { type: "audio/wav" });
    return { file, transcript: toTranscript(finals, Object.fromEntries(fields), rate, samples) };
  } finally {
    microphone.close();
    socket?.close();
    if (socket) clearResult();
    panel.hidden = true;
  }
}

function showLevel(block, seconds) {
  const peak = block.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);
  byId("level").value = Math.sqrt(peak / 32768);
  byId("live-time").textContent = clock(seconds);
}

function follow(socket, view) {
  const finals = { words: [], segments: [], warnings: [] };
  return new Promise((resolve) => {
    socket.onclose = () => resolve({ ...finals, failure: LOST });
    socket.onmessage = ({ data }) => {
      const { type, text, words, warnings = [], error } = JSON.parse(data);
      if (type === "done" || error) return resolve({ ...finals, failure: error?.message });
      view.showPartial(type === "partial" && text, words[0]?.start);
      finals.warnings.push(...warnings);
      if (type !== "final" || !words.length) return;
      finals.words.push(...words);
      finals.segments.push(toSegment(text, words));
      view.add(finals.segments.at(-1), finals.words);
    };
  });
}

function toSegment(text, words) {
  const [{ start_sample, start }, { end_sample, end }] = [words[0], words.at(-1)];
  const mean = words.reduce((sum, word) => sum + word.confidence, 0) / words.length;
  return { text, start_sample, end_sample, start, end, confidence: Number(mean.toFixed(4)) };
}

/** In the shape of `/transcribe`'s answer, with a segment for each turn. */
function toTranscript(finals, { language, model }, rate, samples) {
  const text = finals.segments.reduce((before, { text }) => {
    const isSpaced = before && !UNSPACED.test(before.at(-1) + text[0]);
    return before + (isSpaced ? " " : "") + text;
  }, "");
  const duration = Number((samples / rate).toFixed(3));
  return { text, language: language || null, model, sample_rate: rate, samples, duration, ...finals };
}
