// Keeping work in the browser. Each piece has an id, so that two tabs don't write over each other.
// Its parts are the `source` (a name and a track), its `file`, the `transcript`, and a
// dictation's `blocks`.

import * as db from "./vendor.js";

const OWN_ITEM = "wordspan-work";
const store = db.createStore("wordspan", "work");

const partsOf = (id) => db.keys(store).then((keys) => keys.filter(([owner]) => owner === id));

/** Ids rise with time. */
export function newId() {
  const id = Date.now() + Math.random();
  sessionStorage.setItem(OWN_ITEM, id);
  return id;
}

export const keep = (id, part, value, index = 0) => db.set([id, part, index], value, store);

export async function forget(id, only) {
  const keys = (await partsOf(id)).filter(([, part]) => !only || part === only);
  await db.delMany(keys, store);
}

export const forgetAll = () => db.clear(store);

/** This tab's work, or else the latest. Null if there is none. */
export async function kept() {
  const ids = (await db.keys(store)).filter(([, part]) => part === "transcript").map(([id]) => id);
  const id = ids.find((id) => id === Number(sessionStorage.getItem(OWN_ITEM))) ?? ids.at(-1);
  if (!id) return null;
  sessionStorage.setItem(OWN_ITEM, id);
  const part = (name) => db.get([id, name, 0], store);
  const [source, file, transcript] = await Promise.all(["source", "file", "transcript"].map(part));
  const blocks = await db.getMany(
    (await partsOf(id)).filter(([, name]) => name === "blocks"),
    store,
  );
  return { id, source: { ...source, file }, transcript, blocks };
}
