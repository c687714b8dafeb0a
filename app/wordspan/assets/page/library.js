// The list of transcripts, and of the runs that have not become one.

import { byId } from "./dom.js";
import { clock } from "./format.js";
import { active, CANCELLED } from "./runs.js";
import * as storage from "./storage.js";

const WHEN = new Intl.DateTimeFormat("en", {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "numeric",
});
export const UNNAMED = { name: "recording.wav", isRecorded: true }; // An early dictation has none.

const [card, list] = ["library", "entries"].map(byId);

export class Library {
  entries = [];
  /** By id, what this browser had no room for. It lasts as long as the tab. */
  unkept = new Map();
  #openId;
  #turn = Promise.resolve();

  /** `actions` are `open`, `rename` and `remove`. Each takes an entry. */
  constructor(actions) {
    this.actions = actions;
    storage.changes.addEventListener("change", () => this.refresh());
  }

  refresh() {
    return (this.#turn = this.#turn.then(async () => {
      const stored = await storage.listed().catch(() => []); // A private window may have no storage.
      const byIds = new Map(stored.map((entry) => [entry.id, entry]));
      for (const { id, source, run, transcript } of this.unkept.values()) {
        byIds.set(id, { id, source, run, hasTranscript: Boolean(transcript) });
      }
      const named = [...byIds.values()].map((one) => ({ ...one, source: one.source ?? UNNAMED }));
      this.entries = named.sort((a, b) => b.id - a.id);
      this.draw();
    }));
  }

  mark(id) {
    this.#openId = id;
    this.draw();
  }

  /** A row stays the same element, so that it keeps the focus. */
  draw() {
    const rows = new Map([...list.children].map((row) => [row.entry.id, row]));
    const wanted = this.entries.map((entry) =>
      this.#filled(rows.get(entry.id) ?? this.#row(), entry),
    );
    const isSame = wanted.length === rows.size && wanted.every((r, at) => r === list.children[at]);
    if (!isSame) list.replaceChildren(...wanted);
    card.hidden = !wanted.length;
  }

  #row() {
    const row = byId("entry").content.firstElementChild.cloneNode(true);
    for (const button of row.children) button.onclick = () => this.actions[button.value](row.entry);
    return row;
  }

  #filled(row, entry) {
    const [[open, rename, remove], { name }] = [row.children, entry.source];
    open.querySelector("strong").textContent = name;
    open.querySelector("small").textContent = status(entry);
    open.ariaCurrent = entry.id === this.#openId ? "true" : null;
    [rename.ariaLabel, remove.ariaLabel] = [`Rename ${name}`, `Delete ${name}`];
    return Object.assign(row, { entry });
  }
}

function status({ id, source: { duration, model }, run, hasTranscript }) {
  if (active.has(id)) return active.get(id).step;
  if (hasTranscript) {
    return [WHEN.format(id), duration && clock(Math.round(duration)), model]
      .filter(Boolean)
      .join(" · ");
  }
  if (!run.failure) return "In another tab";
  return run.failure === CANCELLED ? "Not finished" : "Failed";
}
