// Hiding a phrase everywhere. The server does it, by the same rules as `wordspan convert`.

import { hidden } from "./api.js";
import { clock, count } from "./format.js";
import { HIDDEN } from "./words.js";

export async function hideEverywhere(phrase, work, notices, { onRename }) {
  const { editor, source } = work;
  const before = await editor.settled();
  const { transcript, matches, nearMissesS } = await hidden(before, phrase);
  if (editor.transcript !== before) return hideEverywhere(phrase, work, notices, { onRename });
  if (!matches) throw new Error(`"${phrase}" is not in the transcript.`);
  editor.commitTranscript(transcript);
  // The name goes into documents, and into the names of files.
  const escaped = phrase.trim().replace(/[^\p{L}\p{N}]+/gu, "[^\\p{L}\\p{N}]*");
  const name = source.name.replace(new RegExp(`(?<!\\p{L})${escaped}(?!\\p{L})`, "giu"), HIDDEN);
  if (name !== source.name) await onRename(name);
  if (!nearMissesS.length) return;
  const places = nearMissesS.map((timeS) => notices.place(timeS, clock(timeS + before.offset)));
  const summary = `Hidden in ${count(matches)} ${matches === 1 ? "place" : "places"}.`;
  notices.add(`${summary} Words like "${phrase}" are left, and may be it misheard:`, ...places);
}
