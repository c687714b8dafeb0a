// Times for typed words: shared out at once, and then found in the audio by `/align`.

import { upload } from "./api.js";
import { toBlock, toWav } from "./audio.js";
import { letters, squeezed, textOf, unchanged } from "./segments.js";

const CONTEXT_S = 1; // The model times the words at the edges of its audio badly.
const REACH_S = 30; // How far new words may lie outside those that they replace, if no others do.
const [SHORTEST_WORD_S, UNHEARD_CONFIDENCE] = [0.06, 0.5];
// An old edge this near a new one stays, as it was found with more context.
const SAME_EDGE_S = 0.12;

function span(first, last, rate) {
  const [start, end] = [first, last].map((sample) => Number((sample / rate).toFixed(3)));
  return { start_sample: first, end_sample: last, start, end };
}

/** Word for word if there are as many, and else by their letters. A person has checked the new ones. */
export function sharedOut(typed, old, rate) {
  const [first, last] = [old[0].start_sample, old.at(-1).end_sample];
  const total = typed.reduce((sum, { word }) => sum + word.length, 0);
  const sampleAt = (count) => first + Math.round(((last - first) * count) / total);
  const kept = unchanged(typed, old);
  let count = 0;
  return typed.map((word, at) => {
    const share = span(sampleAt(count), sampleAt((count += word.word.length)), rate);
    const place = typed.length === old.length ? old[at] : { ...old[0], ...share };
    const startsLine = at ? kept[at]?.startsLine : old[0].startsLine;
    return { ...place, ...word, startsLine, confidence: kept[at]?.confidence ?? 1 };
  });
}

export const soundAlike = (typed, old) =>
  typed.length === old.length &&
  typed.every(({ word }, at) => letters(word) === letters(old[at].word));

/**
 * Moves `words` to where they are said. Only their own stretch is sent, with the word `before` and
 * `after` it, which stay where they are.
 */
export async function retime(words, { before, after }, audio, transcript, signal) {
  const { sample_rate: rate, samples } = transcript;
  const first = Math.max(before?.end_sample ?? 0, words[0].start_sample - REACH_S * rate);
  const last = Math.min(after?.start_sample ?? samples, words.at(-1).end_sample + REACH_S * rate);
  const lead = before?.end_sample === first ? [before] : [];
  const tail = after?.start_sample === last ? [after] : [];
  const from = lead.length ? Math.max(before.start_sample - CONTEXT_S * rate, 0) : first;
  const to = tail.length ? Math.min(after.end_sample + CONTEXT_S * rate, samples) : last;
  const block = toBlock(await audio.read(from / rate, to / rate), words[0].channel);
  const fields = [
    ["text", textOf([...lead, ...words, ...tail])],
    ["language", transcript.language ?? ""],
  ];
  const answer = await upload("align", await toWav([block], audio.rate), fields, { signal });

  // The server may cut a text into other words, as it does Japanese.
  const byChar = answer.words.flatMap((word) => Array(word.word.length).fill(word));
  const oldEdges = [words[0].start_sample, words.at(-1).end_sample];
  const sampleOf = (seconds, old) => {
    const sample = from + Math.round(seconds * rate);
    return Math.abs(sample - old) < SAME_EDGE_S * rate ? old : sample;
  };
  let [at, earliest] = [squeezed(lead[0]?.word ?? "").length, first];
  const found = words.map(({ word }) => byChar.slice(at, (at += squeezed(word).length)));
  if (!found.flat().some(({ confidence }) => confidence)) return words.forEach(doubtIfSqueezed);
  words.forEach((word, index) => {
    const latest = last - (words.length - index);
    const start = Math.min(
      Math.max(sampleOf(found[index][0].start, index ? NaN : oldEdges[0]), earliest),
      latest,
    );
    const end = sampleOf(found[index].at(-1).end, index < words.length - 1 ? NaN : oldEdges[1]);
    earliest = Math.min(Math.max(end, start + 1), latest + 1);
    Object.assign(word, span(start, earliest, rate));
    if (!found[index].some(({ confidence }) => confidence)) doubtIfSqueezed(word);
  });
}

/** For a word that was not heard. Nobody says one this fast, so its time is wrong. */
function doubtIfSqueezed(word) {
  if (word.end - word.start < SHORTEST_WORD_S) word.confidence = UNHEARD_CONFIDENCE;
}
