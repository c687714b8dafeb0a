// Takes a recording from a file or the microphone, and sees it through to a result.

import * as api from "./api.js";
import { ask } from "./dialogs.js";
import { dictate, recovered } from "./dictation.js";
import { byId, showText } from "./dom.js";
import { clock } from "./format.js";
import { openMicrophone } from "./microphone.js";
import { fields, needsWholeFile, requireText, task, track, useTextFile } from "./options.js";
import { clearResult, showResult } from "./result.js";
import { admitted, watchServer } from "./server.js";
import * as storage from "./storage.js";

const VERBS = { transcribe: "Transcribing", align: "Aligning" };
const KINDS = { text: /\.(txt|srt|vtt)$/i, saved: /\.json$/i };
const MAX_TEXT_BYTES = 2 << 20;
const [ATTACH, TRANSCRIBE] = ["Play it with this transcript", "Transcribe it anew"];

let source = null; // The recording that was given last, which may have no result yet.
let work = null; // The result that is shown.
let request = null;
let isRecording = false;
let shownError = null;

function showError(error) {
  if (error?.name === "AbortError") return;
  shownError = error;
  showText(byId("error"), error?.message ?? "");
  if (error) byId("error").scrollIntoView({ block: "nearest" });
}

/** A listener whose failure is shown on the page. */
const reported = (action) => async (event) => {
  showError(null);
  try {
    await action(event);
  } catch (error) {
    showError(error);
  }
};

function showStep(step, share) {
  byId("work-step").textContent = step;
  if (Number.isFinite(share)) byId("progress").value = share;
  else byId("progress").removeAttribute("value");
}

function use(given) {
  source = given;
  byId("again").hidden = !source?.file;
  byId("cancelled").hidden = true;
  document.querySelector("main").classList.toggle("started", Boolean(source));
}

/** What was there before is forgotten only once this is safe. */
async function show(next, { isStored = false } = {}) {
  const before = work;
  use(next.source);
  work = showResult({ ...next, id: next.id ?? storage.newId() }, { isStored, onError: showError });
  const { id, stored } = work;
  await stored;
  if (before && before.id !== id) storage.forget(before.id).catch(() => {});
  storage.forget(id, "blocks").catch(() => {});
}

async function mayReplace() {
  if (!work && !request) return true;
  if (!work) return ask(`${source.name} is still being transcribed. Give that up?`, "Give it up");
  const what = work.source.isRecorded
    ? "your recording and its transcript"
    : `the transcript of ${work.source.name}`;
  return ask(`Replace ${what}${work.source.isEdited ? ", with your corrections" : ""}?`, "Replace");
}

async function send() {
  requireText("Align");
  request?.abort();
  const own = (request = new AbortController());
  const [{ signal }, route, given] = [own, task(), { ...source, track: track(), isEdited: false }];
  const onSent = (share) => (share < 1 ? showStep("Uploading", share) : showStep(VERBS[route]));
  const onProgress = (doneS, totalS) => {
    const reached = totalS ? `${clock(doneS)} of ${clock(totalS)}` : clock(doneS);
    showStep(`${VERBS[route]}: ${reached}`, doneS / totalS);
  };
  const [shown, shownSegments] = [work, work?.editor.segments];
  byId("work-name").textContent = given.name;
  showStep("Starting");
  [byId("work").hidden, byId("cancelled").hidden] = [false, true];
  try {
    await given.file
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => {
        throw new Error(`${given.name} can't be read. It may be a folder, or have been moved.`);
      });
    await admitted(signal, (step) => showStep(`Waiting for the server. ${step}`));
    const transcript = await api.upload(route, given.file, fields(route), {
      signal,
      onSent,
      onProgress,
    });
    byId("work").hidden = true;
    const wasEdited = work && (work !== shown || work.editor.segments !== shownSegments);
    if (!wasEdited || (await mayReplace())) await show({ source: given, transcript });
  } finally {
    if (request === own) [request, byId("work").hidden] = [null, true];
  }
}

async function sendAgain() {
  const losesWork = work && (work.source.isEdited || work.source.file !== source.file);
  if (!losesWork || (await mayReplace())) await send();
}

/** A recording, with perhaps a text to align or a transcript that was saved. */
async function take(files) {
  if (isRecording) throw new Error("Stop the recording first.");
  const ofKind = (kind) => files.filter(({ name }) => KINDS[kind].test(name));
  const [[text], [saved]] = [ofKind("text"), ofKind("saved")];
  const [file, ...more] = files.filter((file) => file !== (saved ?? text));
  if (more.length || (text && saved) || ofKind("text")[1] || ofKind("saved")[1]) {
    throw new Error("This page takes one recording at a time, and one text or saved transcript.");
  }
  if (text?.size > MAX_TEXT_BYTES) throw new Error(`${text.name} is too long to align.`);
  if (saved) return reopen(saved, file);
  if (text) await useTextFile(text);
  if (file) return takeRecording(file);
  if (!text || !work || !source.file) return;
  const question = `Align ${text.name} with ${source.name}? That replaces the transcript.`;
  if (await ask(question, "Align")) await send();
}

async function takeRecording(file) {
  const given = { name: file.name, file };
  if (work && !work.source.file) {
    const answer = await ask(
      `Is ${file.name} the recording of ${work.source.name}?`,
      TRANSCRIBE,
      ATTACH,
    );
    const attached = { source: { ...work.source, ...given }, transcript: work.editor.transcript };
    if (answer !== TRANSCRIBE) return answer && show(attached);
  } else if (!(await mayReplace())) return;
  use(given);
  await send();
}

/** Without a file, the recording that is here already is used, if it is as long. */
async function reopen(saved, file) {
  await admitted(new AbortController().signal);
  const transcript = JSON.parse(await (await api.converted(saved, "json")).text());
  if (!(await mayReplace())) return;
  request?.abort();
  const fits = work?.editor.transcript.samples === transcript.samples;
  const own = file ? { name: file.name, file } : fits ? work.source : { name: saved.name };
  await show({ source: { ...own, isEdited: true }, transcript });
}

function setRecording(isOn) {
  isRecording = isOn;
  for (const id of ["choose", "record", "sample", "again"]) byId(id).disabled = isOn;
}

/** Nothing is given up until the microphone is open. */
async function record() {
  requireText("Record");
  const microphone = await openMicrophone();
  let dictation;
  setRecording(true);
  try {
    if (!(await mayReplace())) return;
    await admitted(new AbortController().signal);
    request?.abort();
    document.querySelector("main").classList.add("started");
    dictation = await dictate(microphone, fields("stream"));
  } catch (error) {
    if (work) await show({ ...work, transcript: work.editor.transcript }, { isStored: true });
    else clearResult();
    throw error;
  } finally {
    microphone.close();
    setRecording(false);
  }
  await show(dictation);
  if (needsWholeFile()) await send();
}

async function clearAll() {
  if (!(await ask("Remove every transcript and recording that this browser keeps?", "Remove")))
    return;
  request?.abort();
  clearResult();
  work = null;
  use(null);
  await storage.forgetAll();
}

async function restore() {
  const kept = await storage.kept().catch(() => null); // A private window may have no storage.
  if (!kept || source || isRecording) return;
  if (kept.blocks.length && !kept.source.file) await show(await recovered(kept));
  else await show(kept, { isStored: true });
}

byId("choose").onclick = () => byId("file").click();
byId("record").onclick = reported(record);
byId("clear").onclick = reported(clearAll);
byId("restart").onclick = reported(send);
byId("cancel").onclick = () => {
  request?.abort();
  byId("cancelled").hidden = false;
  byId("restart").focus();
};
byId("sample").onclick = reported(async () => take([await api.sample()]));
byId("file").onchange = reported(({ target }) => {
  const files = [...target.files];
  target.value = ""; // Else choosing the same file again would be no change.
  return take(files);
});
byId("settings").onsubmit = (event) => {
  event.preventDefault();
  if (source?.file) reported(sendAgain)();
};

const holdsFiles = ({ dataTransfer }) => dataTransfer.types.includes("Files");
addEventListener("dragover", (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", ({ relatedTarget }) => {
  if (!relatedTarget) document.body.classList.remove("dragging");
});
addEventListener("drop", (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  reported(take)([...event.dataTransfer.files]);
});
addEventListener("beforeunload", (event) => {
  if (isRecording || request || document.querySelector("#transcript textarea"))
    event.preventDefault();
});

watchServer(() => shownError instanceof api.AwayError && showError(null));
restore().catch(showError);
admitted().catch(showError);
