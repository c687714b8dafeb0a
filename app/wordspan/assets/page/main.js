// The page's one state, and what moves it.
//
// A piece of work owns its recording and its options. It starts as a run, and has a transcript only
// once that has succeeded. Nothing replaces a piece of work: every run makes a new one.

import * as api from "./api.js";
import { ask, askText } from "./dialogs.js";
import { dictate, recovered } from "./dictation.js";
import { byId, showText } from "./dom.js";
import { listenForFiles, sorted } from "./files.js";
import { Library, UNNAMED } from "./library.js";
import { openMicrophone } from "./microphone.js";
import * as options from "./options.js";
import { clearResult, showResult } from "./result.js";
import * as runs from "./runs.js";
import { turnsOf } from "./segments.js";
import { admitted, watchServer } from "./server.js";
import * as storage from "./storage.js";

const [ATTACH, TRANSCRIBE] = ["Play it with this transcript", "Transcribe it anew"];

const state = {
  /** The transcript that is shown: its work, with an `editor`. */
  open: null,
  /** The run that has stopped short, and can be started again. */
  stopped: null,
  /** The run whose result will be opened, unless the user has gone on with something else. */
  awaitedId: null,
  isRecording: false,
  error: null,
};

const library = new Library({
  open: reported(({ id }) => open(id)),
  rename: reported(rename),
  remove: reported(remove),
});

function update(changes) {
  Object.assign(state, changes);
  const { open, stopped, isRecording, error } = state;
  const [first, ...others] = runs.active.values();
  const isStarted = open || first || isRecording || library.entries.length;
  document.querySelector("main").classList.toggle("started", Boolean(isStarted));
  for (const id of ["choose", "record", "sample", "again"]) byId(id).disabled = isRecording;
  byId("again").hidden = !open?.file;
  byId("library").inert = isRecording;
  showText(byId("error"), error?.message ?? "");
  byId("cancelled").hidden = !stopped;
  byId("stopped-name").textContent = stopped ? `${stopped.source.name} has no transcript yet.` : "";
  byId("work").hidden = !first;
  if (first) showProgress(first, others.length);
  library.mark(open?.id);
}

function showProgress({ work, step, share }, waiting) {
  byId("work-name").textContent = work.source.name + (waiting ? `, and ${waiting} more` : "");
  byId("work-step").textContent = step;
  if (Number.isFinite(share)) byId("progress").value = share;
  else byId("progress").removeAttribute("value");
}

function showError(error) {
  if (error?.name === "AbortError") return;
  update({ error });
  if (error) byId("error").scrollIntoView({ block: "nearest" });
}

/** A listener whose failure is shown on the page. */
function reported(action) {
  return async (event) => {
    showError(null);
    try {
      await action(event);
    } catch (error) {
      showError(error);
    }
  };
}

function show(work) {
  const onEdit = (transcript, isByHand) => {
    if (isByHand) state.awaitedId = null;
    if (library.unkept.has(work.id)) library.unkept.get(work.id).transcript = transcript;
  };
  const onUnkept = (transcript) => library.unkept.set(work.id, { ...work, transcript });
  const onCopy = (transcript) =>
    add({ ...work, source: { ...work.source, name: `Copy of ${work.source.name}` }, transcript });
  const onRename = (name) => setName(work.id, name);
  const events = { onError: showError, onEdit, onUnkept, onCopy, onRename };
  update({ open: showResult(work, events) });
  storage.noteOpened(work.id);
}

function close() {
  clearResult();
  update({ open: null });
}

/** A transcript that no run has made. Resolves with its work. */
async function add({ source, file, transcript }, id = storage.newId()) {
  const work = { id, source: { ...source, duration: transcript.duration }, file, transcript };
  try {
    await storage.keep(id, { source: work.source, file, transcript, blocks: undefined });
  } catch {
    library.unkept.set(id, Object.assign(work, { isUnkept: true }));
    await library.refresh();
  }
  return work;
}

async function load(id) {
  const work = library.unkept.get(id) ?? (await storage.load(id));
  if (!work.blocks?.length || work.file) return { ...work, source: work.source ?? UNNAMED };
  const recover = async (isFree) => {
    if (!isFree) throw new Error("This is still being recorded, in another tab.");
    return add(await recovered(work), id);
  };
  return storage.exclusively(id, recover, { ifAvailable: true });
}

async function open(id, { withOptions = true } = {}) {
  const work = await load(id);
  if (withOptions) options.show(work.source);
  update({ awaitedId: work.transcript ? null : id, stopped: work.run?.failure ? work : null });
  if (work.transcript) show(work);
  else if (work.run?.failure && work.run.failure !== runs.CANCELLED)
    throw new Error(work.run.failure);
}

async function rename({ id, source }) {
  const name = await askText(`Rename ${source.name}`, source.name);
  if (name) await setName(id, name);
}

async function setName(id, name) {
  for (const work of [library.unkept.get(id), runs.active.get(id)?.work]) {
    if (work) work.source = { ...work.source, name };
  }
  if (state.open?.id === id) state.open.rename(name);
  await storage.amend(id, "source", { name }).catch(() => library.refresh());
}

async function remove(entry) {
  const what = entry.source.isRecorded ? "its recording" : "your corrections";
  const question = `Delete ${entry.source.name} from this browser, with ${what}?`;
  if (!(await ask(question, "Delete"))) return;
  await discard(entry);
  await storage.forget(entry.id).catch(() => library.refresh());
}

async function removeAll() {
  if (!(await ask("Remove every transcript and recording that this browser keeps?", "Remove")))
    return;
  await Promise.all(library.entries.map(discard));
  options.forget();
  await storage.forgetAll().catch(() => library.refresh());
}

async function discard(entry) {
  runs.cancel(entry.id);
  library.unkept.delete(entry.id);
  if (state.open?.id === entry.id) close();
  if (state.stopped?.id === entry.id) update({ stopped: null });
  await runs.release(entry);
}

/** Without its text, an alignment waits to be started again. */
function run(source, file, chosen, { turns, id = storage.newId() } = {}) {
  const work = { id, source: { ...source, track: chosen.track, options: chosen }, file };
  update({ awaitedId: id, stopped: null });
  options.noteUsed();
  if (chosen.mode !== "align" || chosen.text.trim()) return void runs.start(work, turns);
  update({ stopped: { ...work, run: { turns } } });
  options.askForText();
}

function transcribeAgain(text) {
  const { source, file, editor } = state.open;
  const chosen = { ...options.read(), ...(text && { mode: "align", text }) };
  run(source, file, chosen, { turns: turnsOf(editor.segments) });
}

function startAgain() {
  const { id, source, file, run: before } = state.stopped;
  run(source, file, options.forAnotherTry(source.options), { id, turns: before.turns });
}

/** Recordings, saved transcripts, and perhaps a text to align. */
async function take(files) {
  if (state.isRecording) throw new Error("Stop the recording first.");
  const { text, pairs, recordings } = await sorted(files);
  for (const [saved, file] of pairs) await reopen(saved, file);
  if (text && !recordings.length) return takeText(text);
  if (recordings.length === 1 && !text && (await mayAttach(recordings[0]))) return;
  if (!recordings.length) return;
  const chosen = {
    ...options.forNewRecording(),
    ...(text && { mode: "align", text: text.content }),
  };
  if (chosen.mode === "align" && recordings.length > 1) {
    throw new Error("A text is aligned with one recording. Drop one, or choose Transcribe.");
  }
  if (text) options.show({ options: chosen });
  const ids = recordings.map((_, at) => storage.newId() + at);
  recordings.forEach((file, at) => run({ name: file.name }, file, chosen, { id: ids[at] }));
  update({ awaitedId: ids[0] });
}

async function takeText({ name, content }) {
  if (state.open?.file && !state.stopped) {
    if (!(await ask(`Align ${name} with ${state.open.source.name}?`, "Align"))) return;
    options.show({ options: { ...options.read(), mode: "align", text: content } });
    return transcribeAgain(content);
  }
  const question = `Replace the text to align with that of ${name}?`;
  if (!options.hasUnusedText() || (await ask(question, "Replace"))) options.useText(content);
}

/** Whether the open transcript, which lacks its own recording, has dealt with this one. */
async function mayAttach(file) {
  const work = state.open;
  if (!work?.needsRecording) return false;
  const question = `Is ${file.name} the recording of ${work.source.name}?`;
  const answer = await ask(question, TRANSCRIBE, ATTACH);
  if (answer !== ATTACH) return !answer;
  await work.saved();
  const source = { ...work.source, name: file.name };
  const { revision } = await storage.load(work.id).catch(() => work);
  show({ ...(await add({ source, file, transcript: work.editor.transcript }, work.id)), revision });
  return true;
}

/** Without a file, the recording that is here already is used, if it is as long. */
async function reopen(saved, file) {
  await admitted(new AbortController().signal);
  const transcript = JSON.parse(await (await api.converted(saved, "json")).text());
  const fitting =
    !file && state.open?.editor.transcript.samples === transcript.samples && state.open;
  const source = fitting ? fitting.source : { name: (file ?? saved).name };
  update({ awaitedId: null });
  show(await add({ source, file: fitting ? fitting.file : file, transcript }));
}

async function record() {
  if (state.isRecording) return;
  const [chosen, id] = [options.forNewRecording(), storage.newId()];
  if (chosen.mode === "align" && !chosen.text.trim()) options.askForText();
  update({ isRecording: true });
  let microphone, work;
  try {
    microphone = await openMicrophone();
    await admitted(new AbortController().signal);
    update({ awaitedId: null });
    work = await storage.exclusively(id, async () => {
      const { source, ...rest } = await dictate(id, microphone, options.toStreamFields(chosen));
      return add({ source: { ...source, options: chosen }, ...rest }, id);
    });
  } catch (error) {
    if (byId("result").classList.contains("live"))
      await (state.open ? open(state.open.id) : close());
    throw error;
  } finally {
    microphone?.close();
    update({ isRecording: false });
  }
  show(work);
  if (options.needsWholeFile(chosen)) run(work.source, work.file, chosen);
}

async function restore() {
  await library.refresh();
  update({});
  const { entries } = library;
  for (const { id, run } of entries) if (run && (!run.failure || run.job)) runs.resume(id);
  const finished = entries.filter(({ hasTranscript }) => hasTranscript);
  const shown = finished.find(({ id }) => id === storage.lastOpened()) ?? finished[0];
  if (state.open || state.isRecording || state.awaitedId) return;
  if (shown) await open(shown.id, { withOptions: false });
  if (!entries[0] || entries[0].hasTranscript) return;
  if (entries[0].run.failure) update({ stopped: await load(entries[0].id) });
  else update({ awaitedId: entries[0].id });
}

runs.events.addEventListener("progress", () => update({}));
runs.events.addEventListener("done", async ({ detail: work }) => {
  if (work.isUnkept) library.unkept.set(work.id, work);
  await library.refresh();
  const isTyping = document.querySelector("#transcript textarea");
  const isWanted = state.awaitedId === work.id || !state.open;
  const isListed = library.entries.some(({ id }) => id === work.id);
  if (isWanted && isListed && !isTyping && !state.isRecording) show(work);
});
runs.events.addEventListener("failed", async ({ detail: { error, ...work } }) => {
  if (work.isUnkept) library.unkept.set(work.id, work);
  await library.refresh();
  if (!library.entries.some(({ id }) => id === work.id)) return;
  update({ stopped: work });
  if (work.run.failure === runs.CANCELLED) byId("restart").focus();
  else showError(error);
});
storage.changes.addEventListener("change", async ({ detail: id, isOwn }) => {
  if (isOwn) return;
  await library.refresh();
  const entry = library.entries.find((entry) => entry.id === id);
  if (entry && state.open?.id === id) state.open.rename(entry.source.name);
  if (!entry) runs.cancel(id);
  update({});
});

byId("record").onclick = reported(record);
byId("clear").onclick = reported(removeAll);
byId("again").onclick = reported(() => transcribeAgain());
byId("restart").onclick = reported(startAgain);
byId("cancel").onclick = () => runs.cancel([...runs.active.keys()][0]);
byId("sample").onclick = reported(async () => take([await api.sample()]));
listenForFiles(reported(take));
addEventListener("beforeunload", (event) => {
  const isUnsafe = [...runs.active.values()].some(({ work }) => !work.run.job);
  const isTyping = document.querySelector("#transcript textarea");
  if (state.isRecording || isUnsafe || isTyping || library.unkept.size) event.preventDefault();
});

watchServer(() => state.error instanceof api.AwayError && showError(null));
restore().catch(showError);
admitted().catch(showError);
