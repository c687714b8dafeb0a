// A transcript as it is edited: a list of segments, each with its words. An edit makes a new list
// that shares all it didn't touch, so undoing costs nothing, and only changed rows are drawn again.

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\u3000-\u303f\uff00-\uffef]/u;
const NOT_LETTERS = /[^\p{L}\p{M}\p{N}]/gu;
const CUE_HEAD = /^[^]*?-->.*\n/;
const TAGS = /<[^<>\n]*>|\{\\[^}\n]*\}/g;

export const squeezed = (text) => text.replace(/\s/g, "");
export const letters = (text) => text.toLowerCase().replace(NOT_LETTERS, "");
export const textOf = (words) =>
  words.map(({ space, word }, at) => (at ? space : "") + word).join("");
export const spaceBetween = (left, right) =>
  !left || UNSPACED.test(left.at(-1) + right[0]) ? "" : " ";

/** Each word gets the `space` before it, and `startsLine` if the user split there. */
export function fromTranscript({ text, words, segments, source_text: source }) {
  const own = isSubtitles(source) ? cueLines(source) : source;
  const lines = own && squeezed(own) === squeezed(text) ? own : text;
  let [at, next] = [0, 0];
  const spaced = words.map((word, index) => {
    const start = at;
    while (/\s/.test(lines[at] ?? "")) at++;
    const gap = lines.slice(start, at);
    at += word.word.length;
    return { ...word, space: gap && " ", startsLine: index ? gap.includes("\n") : Boolean(source) };
  });
  return segments.map(({ text, language, channel, speaker }) => {
    const first = next;
    let left = squeezed(text).length;
    while (left > 0 && next < spaced.length) left -= squeezed(spaced[next++].word).length;
    return { language, channel, speaker, words: spaced.slice(first, next) };
  });
}

const isSubtitles = (source) => Boolean(source?.includes("-->"));

/** Each cue's words, on a line. */
function cueLines(source) {
  const cues = source
    .replace(/\r\n?/g, "\n")
    .split(/\n\s*\n/)
    .filter(isSubtitles);
  return cues
    .map((cue) => cue.replace(CUE_HEAD, "").replace(TAGS, "").replace(/\s+/g, " "))
    .join("\n");
}

/** Equal for segments that nobody could tell apart. */
export const segmentKey = ({ speaker, words }) =>
  JSON.stringify([
    speaker,
    words.map((own) => [
      own.word,
      own.start_sample,
      own.end_sample,
      own.confidence,
      own.speaker_confidence,
      Boolean(own.startsLine),
    ]),
  ]);

export function toTranscript(original, segments) {
  const all = segments.flatMap(({ words }) => words);
  const edited = {
    ...original,
    text: textOf(all),
    words: segments.flatMap(({ speaker, words }) =>
      words.map(({ space, startsLine, ...word }) => ({ ...word, speaker })),
    ),
    segments: segments.map(({ words, isReshaped, ...labels }) => ({
      ...toSegment(words),
      ...labels,
    })),
  };
  // Subtitles that were aligned keep their own cues and styles, until the user makes others.
  if (isSubtitles(original.source_text) && !segments.some(({ isReshaped }) => isReshaped))
    return edited;
  delete edited.source_text;
  if (!all.some(({ startsLine }) => startsLine)) return edited;
  const lines = all.map((word) => (word.startsLine ? { ...word, space: "\n" } : word));
  return { ...edited, source_text: textOf(lines) };
}

export function toSegment(words, text = textOf(words)) {
  const [{ start_sample, start }, { end_sample, end }] = [words[0], words.at(-1)];
  const mean = words.reduce((sum, word) => sum + word.confidence, 0) / words.length;
  return { text, start_sample, end_sample, start, end, confidence: Number(mean.toFixed(4)) };
}

const withFirst = ([first, ...rest], startsLine) => [{ ...first, startsLine }, ...rest];
const reshaped = (segment, changes) => ({ ...segment, ...changes, isReshaped: true });

export function split(segments, row, at) {
  const { words } = segments[row];
  if (!at) return segments;
  const parts = [words.slice(0, at), withFirst(words.slice(at), true)];
  return segments.toSpliced(row, 1, ...parts.map((words) => reshaped(segments[row], { words })));
}

/** With the segment before it, whose speaker it takes. The two become one line, and so one cue. */
export function join(segments, row) {
  const [before, own, after] = [-1, 0, 1].map((step) => segments[row + step]);
  if (!before || before.channel !== own.channel) return segments;
  const inner = [...before.words, ...own.words].map((word) => ({ ...word, startsLine: false }));
  const joined = reshaped(before, { words: withFirst(inner, true) });
  const next = after ? [{ ...after, words: withFirst(after.words, true) }] : [];
  return segments.toSpliced(row - 1, 2 + next.length, joined, ...next);
}

/** Of one segment, or of all by its speaker. A name that is in use merges the two. */
export function withSpeaker(segments, row, name, { everywhere }) {
  const { speaker: old } = segments[row];
  const isSame = (other) => other !== old && other?.toLowerCase() === name.toLowerCase();
  const speaker = segments.map((own) => own.speaker).find(isSame) ?? name;
  const checked = (word) =>
    word.speaker_confidence < 1 ? { ...word, speaker_confidence: 1 } : word;
  if (!everywhere) {
    return segments.with(
      row,
      reshaped(segments[row], { speaker, words: segments[row].words.map(checked) }),
    );
  }
  return segments.map((own) => (own.speaker === old ? reshaped(own, { speaker }) : own));
}

/** Who speaks when, as `[name, startS, endS]`. */
export const turnsOf = (segments) =>
  segments
    .filter((own) => own.speaker)
    .map(({ speaker, words }) => [speaker, words[0].start, words.at(-1).end]);

/** Each letter gets the name that most of its words had in `turns`. A name goes to one at most. */
export function withNames(transcript, turns) {
  const votes = new Map();
  for (const { speaker, start, end } of turns.length ? transcript.words : []) {
    const [name] =
      turns.find(([, from, to]) => from <= (start + end) / 2 && (start + end) / 2 <= to) ?? [];
    const pair = JSON.stringify([speaker, name]);
    if (speaker && name) votes.set(pair, (votes.get(pair) ?? 0) + 1);
  }
  const names = new Map();
  for (const [speaker, name] of [...votes]
    .sort((a, b) => b[1] - a[1])
    .map(([pair]) => JSON.parse(pair))) {
    if (!names.has(speaker) && ![...names.values()].includes(name)) names.set(speaker, name);
  }
  const isGiven = (name) => name && !/^[A-Z]$/.test(name); // A letter may now be another's.
  const named = (own) =>
    isGiven(names.get(own.speaker)) ? { ...own, speaker: names.get(own.speaker) } : own;
  return {
    ...transcript,
    words: transcript.words.map(named),
    segments: transcript.segments.map(named),
  };
}

/** A segment that is left with no words goes. */
export function withWords(segments, row, from, to, added, labels = {}) {
  const words = segments[row].words.toSpliced(from, to - from, ...added);
  return segments.toSpliced(
    row,
    1,
    ...(words.length ? [{ ...segments[row], ...labels, words }] : []),
  );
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
  return { from, to, typed: typedWords(rest) };
}

export const typedWords = (text) =>
  [...text.matchAll(/(\s*)(\S+)/g)].map(([, space, word]) => ({ space: space && " ", word }));

/** For each typed word, the old one that it leaves as it was: their longest common subsequence. */
export function unchanged(typed, old) {
  const lengths = Array.from({ length: typed.length + 1 }, () => new Uint16Array(old.length + 1));
  for (let i = typed.length - 1; i >= 0; i--) {
    for (let j = old.length - 1; j >= 0; j--) {
      const isSame = typed[i].word === old[j].word;
      lengths[i][j] = isSame
        ? lengths[i + 1][j + 1] + 1
        : Math.max(lengths[i + 1][j], lengths[i][j + 1]);
    }
  }
  const found = [];
  for (let [i, j] = [0, 0]; i < typed.length && j < old.length;) {
    if (typed[i].word === old[j].word) found[i++] = old[j++];
    else if (lengths[i + 1][j] >= lengths[i][j + 1]) i++;
    else j++;
  }
  return found;
}
