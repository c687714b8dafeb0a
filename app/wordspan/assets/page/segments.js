// A transcript as it is edited: a list of segments, each with its words. An edit makes a new list
// that shares all it didn't touch, so undoing costs nothing, and only changed rows are drawn again.

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u3000-\u303f\uff00-\uffef]/u;
const NOT_LETTERS = /[^\p{L}\p{N}]/gu;

export const squeezed = (text) => text.replace(/\s/g, "");
export const letters = (text) => text.toLowerCase().replace(NOT_LETTERS, "");
export const textOf = (words) =>
  words.map(({ space, word }, at) => (at ? space : "") + word).join("");
export const spaceBetween = (left, right) =>
  !left || UNSPACED.test(left.at(-1) + right[0]) ? "" : " ";

/** Each word gets the `space` before it, and `startsLine` if the user split there. */
export function fromTranscript({ text, words, segments, source_text: source }) {
  const lines = source && squeezed(source) === squeezed(text) ? source : text;
  let [at, next] = [0, 0];
  const spaced = words.map((word) => {
    const start = at;
    while (/\s/.test(lines[at] ?? "")) at++;
    const gap = lines.slice(start, at);
    at += word.word.length;
    return { ...word, space: gap && " ", startsLine: gap.includes("\n") };
  });
  return segments.map(({ text, language, channel, speaker }) => {
    const first = next;
    let left = squeezed(text).length;
    while (left > 0 && next < spaced.length) left -= squeezed(spaced[next++].word).length;
    return { language, channel, speaker, words: spaced.slice(first, next) };
  });
}

export function toTranscript(original, segments) {
  const all = segments.flatMap(({ words }) => words);
  const edited = {
    ...original,
    text: textOf(all),
    words: segments.flatMap(({ speaker, words }) =>
      words.map(({ space, startsLine, ...word }) => ({ ...word, speaker })),
    ),
    segments: segments.map(({ words, ...labels }) => ({ ...toSegment(words), ...labels })),
  };
  // Subtitles that were aligned have their own cues.
  if (!original.source_text?.includes("-->") && all.some(({ startsLine }) => startsLine)) {
    edited.source_text = textOf(
      all.map((word) => (word.startsLine ? { ...word, space: "\n" } : word)),
    );
  } else if (!original.source_text?.includes("-->")) delete edited.source_text;
  return edited;
}

export function toSegment(words, text = textOf(words)) {
  const [{ start_sample, start }, { end_sample, end }] = [words[0], words.at(-1)];
  const mean = words.reduce((sum, word) => sum + word.confidence, 0) / words.length;
  return { text, start_sample, end_sample, start, end, confidence: Number(mean.toFixed(4)) };
}

export function split(segments, row, at) {
  const { words } = segments[row];
  if (!at) return segments;
  const parts = [words.slice(0, at), [{ ...words[at], startsLine: true }, ...words.slice(at + 1)]];
  return segments.toSpliced(row, 1, ...parts.map((words) => ({ ...segments[row], words })));
}

/** With the segment before it, whose speaker it takes. */
export function join(segments, row) {
  const [
    before,
    {
      channel,
      words: [first, ...rest],
    },
  ] = [segments[row - 1], segments[row]];
  if (!before || before.channel !== channel) return segments;
  const words = [...before.words, { ...first, startsLine: false }, ...rest];
  return segments.toSpliced(row - 1, 2, { ...before, words });
}

/** Of one segment, or of all by its speaker. A name that is in use merges the two. */
export function withSpeaker(segments, row, speaker, { everywhere }) {
  const isMeant = (own, at) => (everywhere ? own.speaker === segments[row].speaker : at === row);
  return segments.map((own, at) => (isMeant(own, at) ? { ...own, speaker } : own));
}

/** A segment that is left with no words goes. */
export function withWords(segments, row, from, to, added) {
  const words = segments[row].words.toSpliced(from, to - from, ...added);
  return segments.toSpliced(row, 1, ...(words.length ? [{ ...segments[row], words }] : []));
}

/** The words `from` up to `to` that a new text replaces, and the `typed` ones in their place. */
export function difference(words, text) {
  let [from, to, rest] = [0, words.length, text.trim().replace(/\s+/g, " ")];
  const endsThere = (left, right) =>
    !left || !right || !spaceBetween(left, right) || /\s/.test(left.at(-1) + right[0]);
  for (; from < to; from++) {
    const own = (from ? words[from].space : "") + words[from].word;
    if (!rest.startsWith(own) || !endsThere(own, rest.slice(own.length))) break;
    rest = rest.slice(own.length);
  }
  for (; to > from; to--) {
    const own = (to > 1 ? words[to - 1].space : "") + words[to - 1].word;
    if (!rest.endsWith(own) || !endsThere(rest.slice(0, -own.length), own)) break;
    rest = rest.slice(0, -own.length);
  }
  // The word after an insertion at the start needs its space back.
  if (to < words.length && rest.endsWith(" ")) rest += words[to++].word;
  const typed = [...rest.matchAll(/( ?)(\S+)/g)].map(([, space, word]) => ({ space, word }));
  return { from, to, typed };
}
