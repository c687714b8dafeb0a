// Keeping an open transcript in step with what is stored, and so with other tabs.

import { fromTranscript, segmentKey, toTranscript } from "./segments.js";
import * as storage from "./storage.js";

/** Both sides' changes since `base`, or null if they changed the same segment. */
export function merged(base, ours, theirs) {
  const [before, own, other] = [base, ours, theirs].map(fromTranscript);
  const [inBase, inOwn, inOther] = [before, own, other].map((all) => new Set(all.map(segmentKey)));
  const removed = new Set([...inBase].filter((key) => !inOwn.has(key)));
  const added = own.filter((one) => !inBase.has(segmentKey(one)));
  if ([...removed].some((key) => !inOther.has(key))) return null;
  const segments = [...other.filter((one) => !removed.has(segmentKey(one))), ...added];
  segments.sort((a, b) => a.words[0].start - b.words[0].start);
  const isReshaped = [ours, theirs].some(({ source_text }) => source_text !== base.source_text);
  const newer = ours.warnings.join() === base.warnings.join() ? theirs : ours;
  return toTranscript(
    newer,
    segments.map((one) => ({ ...one, isReshaped })),
  );
}

export class Saver {
  #stored;
  #revision;
  #turn = Promise.resolve();

  /** `events` are `onConflict(transcript)`, `onDeleted()` and `onFailure()`; and `isTyping()`. */
  constructor({ id, revision }, editor, events, signal) {
    Object.assign(this, { id, editor, events, signal });
    [this.#stored, this.#revision] = [editor.transcript, revision ?? 0];
    editor.addEventListener("change", () => this.sync(), { signal });
    const onChange = ({ detail, isOwn }) => detail === id && !isOwn && this.sync();
    storage.changes.addEventListener("change", onChange, { signal });
  }

  sync() {
    this.#turn = this.#turn.then(() => this.#sync()).catch(this.events.onFailure);
    return this.#turn;
  }

  async #sync() {
    const ours = this.editor.transcript;
    const found = await storage.transaction(this.id, async (read, write) => {
      const revision = (await read("revision")) ?? 0;
      if (!(await read("source"))) return null;
      const theirs = revision === this.#revision ? this.#stored : await read("transcript");
      if (ours === this.#stored) return { transcript: theirs, revision };
      const transcript = theirs === this.#stored ? ours : merged(this.#stored, ours, theirs);
      if (!transcript) return { transcript: theirs, revision, isConflict: true };
      write("transcript", transcript);
      write("revision", revision + 1);
      return { transcript, revision: revision + 1 };
    });
    if (!found) return this.events.onDeleted();
    if (found.isConflict) await this.events.onConflict(ours);
    // What is being typed is merged when it is done.
    const isBusy = this.editor.transcript !== ours || this.events.isTyping();
    if (found.transcript !== ours && isBusy) {
      this.#stored = ours;
      return;
    }
    [this.#stored, this.#revision] = [found.transcript, found.revision];
    if (found.transcript !== ours && !this.signal.aborted) this.editor.replace(found.transcript);
  }
}
