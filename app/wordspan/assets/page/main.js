// Takes a recording from a file or the microphone, and sees it through to a result.

import * as api from "./api.js";
import { dictate } from "./dictation.js";
import { byId, showText } from "./dom.js";
import { clock } from "./format.js";
import { fields, requireText, task, useTextFile } from "./options.js";
import { clearResult, showResult } from "./result.js";
import { admitted } from "./server.js";
import { expectedSeconds } from "./audio.js";

const VERBS = { transcribe: "Transcribing", align: "Aligning" };
const MAX_TEXT_BYTES = 2 << 20;

let source = null;
let work = new AbortController();
let isRecording = false;

function showError(error) {
  if (error.name === "AbortError") return;
  showText(byId("error"), error.message);
  byId("error").scrollIntoView({ block: "nearest" });
}

/** A listener whose failure is shown on the page. */
const reported = (action) => async (event) => {
  showText(byId("error"), "");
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

function begin() {
  work.abort();
  work = new AbortController();
  byId("work").hidden = true;
  document.querySelector("main").classList.add("started");
  return work.signal;
}

function keep(file, isRecorded) {
  source = { file, isRecorded };
  byId("again").hidden = false;
  clearResult();
}

const show = (transcript) => showResult(source.file, transcript, { ...source, onError: showError });

async function send() {
  const [signal, route, { file }] = [begin(), task(), source];
  requireText("Align");
  let totalS = NaN;
  expectedSeconds(file).then((seconds) => (totalS = seconds));
  const onSent = (share) => (share < 1 ? showStep("Uploading", share) : showStep(VERBS[route]));
  const onProgress = (doneS) => {
    const reached = doneS <= totalS ? `${clock(doneS)} of ${clock(totalS)}` : clock(doneS);
    showStep(`${VERBS[route]}: ${reached}`, doneS / totalS);
  };
  byId("work-name").textContent = file.name;
  showStep("Starting");
  byId("work").hidden = false;
  try {
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error(`${file.name} can't be read. It may be a folder, or have been moved.`);
    });
    await admitted(signal, (step) => showStep(`Waiting for the server. ${step}`));
    const transcript = await api.upload(route, file, fields(route), { signal, onSent, onProgress });
    byId("work").hidden = true;
    show(transcript);
  } finally {
    if (signal === work.signal) byId("work").hidden = true;
  }
}

/** A text file among them is the text to align. */
async function take(files) {
  if (isRecording) throw new Error("Stop the recording first.");
  const isText = ({ name, size }) => /\.txt$/i.test(name) && size <= MAX_TEXT_BYTES;
  const [texts, recordings] = [files.filter(isText), files.filter((file) => !isText(file))];
  if (texts.length > 1 || recordings.length > 1) {
    throw new Error("This page takes one recording at a time, and at most one text.");
  }
  if (texts.length) await useTextFile(texts[0]);
  if (!recordings.length) return;
  keep(recordings[0], false);
  await send();
}

function setRecording(isOn) {
  isRecording = isOn;
  for (const id of ["choose", "record", "sample", "again"]) byId(id).disabled = isOn;
}

async function record() {
  requireText("Record");
  const signal = begin();
  setRecording(true);
  try {
    await admitted(signal);
    const { file, transcript } = await dictate(fields("stream"));
    keep(file, true);
    show(transcript);
  } finally {
    setRecording(false);
  }
  if (task() === "align") await send();
}

byId("choose").onclick = () => byId("file").click();
byId("record").onclick = reported(record);
byId("cancel").onclick = () => work.abort();
byId("sample").onclick = reported(async () => take([await api.sample()]));
byId("file").onchange = reported(({ target }) => {
  const files = [...target.files];
  target.value = ""; // Else choosing the same file again would be no change.
  return take(files);
});
byId("settings").onsubmit = (event) => {
  event.preventDefault();
  if (source) reported(send)();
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
addEventListener("beforeunload", (event) => isRecording && event.preventDefault());

admitted().catch(showError);
