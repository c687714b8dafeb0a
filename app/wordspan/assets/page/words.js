// What both views need to know of a list of words.

export const HIDDEN = "[hidden]";
const [SURE, SURE_OF_SPEAKER] = [0.9, 0.8];
const MAX_SHADE = 0.7;

/** The index of the last word that has started by `timeS`, or -1. */
export function lastStarted(words, timeS) {
  let [low, high] = [0, words.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (words[middle].start <= timeS) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** The index of the word that is being said at `timeS`, or -1. */
export function wordAt(words, timeS) {
  const index = lastStarted(words, timeS);
  return timeS < words[index]?.end ? index : -1;
}

export const hasUnsureSpeaker = (word) => word.speaker_confidence < SURE_OF_SPEAKER;

export const isDoubtful = (word) => word.confidence < SURE || hasUnsureSpeaker(word);

/** How strongly to tint a word, from 0 for a sure one. */
export const shade = ({ confidence }) => MAX_SHADE * Math.max(1 - confidence / SURE, 0) ** 0.7;
