// Keeping work in the browser. Its format is a released one: add parts, and change none.
//
// Each piece of work has an id, and these parts: the `source` (its name, track and options), its
// `file`, the `transcript` with its `revision`, a dictation's `blocks`, and until there is a
// transcript the `run` that is to make one.

import * as db from "./vendor.js";

const OWN_ITEM = "wordspan-work";
const store = db.createStore("wordspan", "work");
const channel = new BroadcastChannel("wordspan-work");

/** A `change` has the id for its detail, and `isOwn` if this tab made it. */
export const changes = new EventTarget();

function announce(id, isOwn) {
  if (isOwn) channel.postMessage(id);
  changes.dispatchEvent(Object.assign(new CustomEvent("change", { detail: id }), { isOwn }));
}

channel.onmessage = ({ data }) => announce(data, false);

/** Ids rise with time. */
export const newId = () => Date.now() + Math.random();

export const lastOpened = () => Number(sessionStorage.getItem(OWN_ITEM));
export const noteOpened = (id) => sessionStorage.setItem(OWN_ITEM, id);

const partsOf = (id, part) => {
  const first = part ? [id, part] : [id];
  return IDBKeyRange.bound(first, [...first, []]);
};

const resultOf = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** `action` gets `read` and `write`, and no other tab comes between its calls to them. */
export async function transaction(id, action) {
  let hasWritten = false;
  const result = await store("readwrite", async (objects) => {
    const committed = new Promise((resolve, reject) => {
      objects.transaction.oncomplete = resolve;
      objects.transaction.onabort = () => reject(objects.transaction.error);
    });
    const read = (part) => resultOf(objects.get([id, part, 0]));
    const write = (part, value, index = 0) => {
      hasWritten = true;
      if (value === undefined) objects.delete(partsOf(id, part));
      else objects.put(value, [id, part, index]);
    };
    const [own] = await Promise.all([action(read, write), committed]);
    return own;
  });
  if (hasWritten) announce(id, true);
  return result;
}

/** A part that is given as `undefined` is removed. */
export const keep = (id, parts) =>
  transaction(id, (_, write) => Object.entries(parts).forEach((pair) => write(...pair)));

/** Does nothing to work that has been deleted. */
export const amend = (id, part, fields) =>
  transaction(id, async (read, write) => {
    const before = await read(part);
    if (before) write(part, { ...before, ...fields });
  });

export const keepBlock = (id, index, blob) => db.set([id, "blocks", index], blob, store);

export const forget = (id) => transaction(id, (_, write) => write(null, undefined));

export async function forgetAll() {
  const ids = new Set((await db.keys(store)).map(([id]) => id));
  await db.clear(store);
  ids.forEach((id) => announce(id, true));
}

/** Each one's `id`, `source` and `run`, and whether it `hasTranscript`. The newest first. */
export async function listed() {
  const keys = (await db.keys(store)).filter(([, part]) => ["transcript", "run"].includes(part));
  const finished = new Set(keys.filter(([, part]) => part === "transcript").map(([id]) => id));
  const entries = [...new Set(keys.map(([id]) => id))].reverse().map(async (id) => {
    const [source, run] = await db.getMany(
      [
        [id, "source", 0],
        [id, "run", 0],
      ],
      store,
    );
    return { id, source, run, hasTranscript: finished.has(id) };
  });
  return Promise.all(entries);
}

export async function load(id) {
  const names = ["source", "file", "transcript", "revision", "run"];
  const [source, file, transcript, revision = 0, run] = await db.getMany(
    names.map((part) => [id, part, 0]),
    store,
  );
  const blocks = await store("readonly", (objects) =>
    resultOf(objects.getAll(partsOf(id, "blocks"))),
  );
  return { id, source, file, transcript, revision, run, blocks };
}

/** Runs `action` once no other tab has this work. Over plain HTTP there are no locks. */
export const exclusively = (id, action, options = {}) =>
  navigator.locks?.request(`wordspan-${id}`, options, action) ?? action(true);
