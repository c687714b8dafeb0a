// Runs: recordings on their way to a transcript. Each is stored until it has one, so that a closed
// tab or a stopped server loses nothing.

import * as api from "./api.js";
import { lengthOf } from "./audio.js";
import { clock } from "./format.js";
import { toFields } from "./options.js";
import { withNames } from "./segments.js";
import { admitted, rest } from "./server.js";
import * as storage from "./storage.js";

const VERBS = { transcribe: "Transcribing", align: "Aligning" };
const [LONG_S, LONG_BYTES] = [120, 1 << 20]; // The second is for a file of unknown length.
const POLL_MS = 500;
export const CANCELLED = "Cancelled.";

/** This tab's, by id. Each has its `work`, its `step`, and perhaps the `share` that is done. */
export const active = new Map();
/** `progress`; and `done` and `failed`, whose detail is the work. */
export const events = new EventTarget();

let lastUpload = Promise.resolve();

const tell = (type, detail) => events.dispatchEvent(new CustomEvent(type, { detail }));

/** `work` has an `id`, a `source` with its options, and a `file`. `turns` are names to keep. */
export function start(work, turns = []) {
  const run = { key: `${storage.newId()}`, turns };
  const { id, source, file } = work;
  // A browser that can't keep it says so with the result.
  const kept = storage.keep(id, { source, file, run }).catch(() => (work.isUnkept = true));
  return storage.exclusively(id, () => follow(Object.assign(work, { run }), kept));
}

/** Goes on with a stored one, as soon as no other tab has it. */
export function resume(id) {
  return storage.exclusively(id, async () => {
    const work = await storage.load(id);
    if (work.transcript) await release(work);
    else if (work.run && !work.run.failure && !active.has(id)) await follow(work);
  });
}

export const cancel = (id) => active.get(id)?.controller.abort();

/** Frees what the server keeps of it. While the server is away, that is left for another time. */
export async function release({ id, run }) {
  try {
    if (run?.job) await api.deleteJob(run.job);
    await storage.transaction(id, async (read, write) => {
      const [stored, transcript] = [await read("run"), await read("transcript")];
      if (stored) write("run", transcript ? undefined : { ...stored, job: undefined });
    });
  } catch {
    // The stored run still names its job.
  }
}

async function follow(work, kept) {
  const state = { work, step: "Waiting", controller: new AbortController() };
  const report = (step, share) => tell("progress", Object.assign(state, { step, share }));
  active.set(work.id, state);
  report("Waiting");
  try {
    const answer = await transcriptOf(work, state.controller.signal, report);
    work.transcript = withNames(answer, work.run.turns);
    await kept;
    await store(work).catch(() => (work.isUnkept = true));
    active.delete(work.id);
    tell("done", work);
  } catch (error) {
    work.run.failure = state.controller.signal.aborted ? CANCELLED : error.message;
    await kept;
    await storage.amend(work.id, "run", work.run).catch(() => {});
    active.delete(work.id);
    tell("failed", { ...work, error });
  }
  report("");
  await release(work);
}

/** Where there are no locks, another tab may have been quicker. */
function store({ id, source, transcript, isUnkept }) {
  const { model, duration } = transcript;
  return storage.transaction(id, async (read, write) => {
    const stored = (await read("source")) ?? (isUnkept && source);
    if (!stored || (await read("transcript"))) return;
    write("source", { ...stored, model, duration });
    write("transcript", transcript);
  });
}

async function transcriptOf(work, signal, report) {
  const route = work.source.options.mode;
  const onProgress = (doneS, totalS) => {
    const reached = totalS ? `${clock(doneS)} of ${clock(totalS)}` : clock(doneS);
    report(`${VERBS[route]}: ${reached}`, doneS / totalS);
  };
  const onSent = (share) => (share < 1 ? report("Uploading", share) : report(VERBS[route]));
  if (!work.run.job) {
    const answer = await inTurn(signal, () => send(work, report, { signal, onSent, onProgress }));
    if (answer) return answer;
  }
  return finished(work.run.job, signal, report, onProgress);
}

/** One upload at a time. */
function inTurn(signal, action) {
  const own = lastUpload.then(() => signal.throwIfAborted() ?? action());
  lastUpload = own.catch(() => {});
  const aborted = new Promise((_, reject) => (signal.onabort = () => reject(signal.reason)));
  return Promise.race([own, aborted]);
}

/** Resolves with the answer, or with nothing if the recording has become a job. */
async function send({ id, source, file, run }, report, handlers) {
  await requireReadable(file, source.name);
  await admitted(handlers.signal, (step) => report(`Waiting for the server. ${step}`));
  const [fields, lengthS] = [toFields(source.options), await lengthOf(file)];
  if (lengthS ? lengthS > LONG_S : file.size > LONG_BYTES) {
    run.job = await api.createJob(file, fields, run.key, handlers);
    if (run.job) return void (await storage.amend(id, "run", run).catch(() => {}));
  }
  return api.upload(source.options.mode, file, fields, handlers);
}

async function requireReadable(file, name) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    throw new Error(`${name} can't be read. It may be a folder, or have been moved.`);
  }
}

/** A job outlasts its server, and so this waits for one that is away. */
async function finished(jobId, signal, report, onProgress) {
  for (; ; await rest(POLL_MS)) {
    try {
      const job = await api.job(jobId, signal);
      if (job.status === "done") return await api.jobResult(jobId, signal);
      if (job.error) throw new Error(job.error.message);
      if (job.status === "queued") report("Stored on the server, and waiting for its turn");
      else onProgress(job.done_s, job.duration);
    } catch (error) {
      if (!(error instanceof api.AwayError)) throw error;
      report("Waiting for the server, which has the recording");
    }
  }
}
