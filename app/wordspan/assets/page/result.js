// The result card: a finished transcript, or the words of a recording that is still going on.

import { openAudio } from "./audio.js";
import { addCommands } from "./commands.js";
import { byId, element } from "./dom.js";
import { download } from "./downloads.js";
import { Editor } from "./editor.js";
import { clock, count, languageName } from "./format.js";
import { Picture } from "./picture.js";
import { Playback } from "./playback.js";
import { keep } from "./storage.js";
import { TranscriptView } from "./transcript.js";
import { isDoubtful } from "./words.js";

const NO_RECORDING = "Drop it here, or choose it, to hear the words.";
const UNKEPT = "This browser has no room to keep it, so it won't be here after a reload.";

const [card, root, warnings] = ["result", "transcript", "warnings"].map(byId);

let shown = new AbortController();

export function clearResult() {
  shown.abort();
  shown = new AbortController();
  card.hidden = warnings.hidden = true;
  warnings.replaceChildren();
  document.title = "Wordspan";
}

export function showLive() {
  return open({ isLive: true });
}

function open({ isLive }) {
  clearResult();
  card.classList.toggle("live", isLive);
  card.hidden = false;
  return new TranscriptView(root, shown.signal);
}

/** Shows a piece of work, and keeps it as it is edited. `stored` resolves when that is done. */
export function showResult({ id, source, transcript }, { isStored, onError }) {
  const [view, { signal }] = [open({ isLive: false }), shown];
  const warn = (text) => {
    if (signal.aborted || [...warnings.children].some((item) => item.textContent === text)) return;
    warnings.append(element("li", {}, text));
    warnings.hidden = false;
  };
  const audio = source.file
    ? openAudio(source, transcript.samples / transcript.sample_rate, signal)
    : Promise.reject(new Error(NO_RECORDING));
  const editor = new Editor(transcript, audio, warn, signal);
  const playback = new Playback(
    editor,
    view,
    new Picture(source.file, editor, signal),
    warn,
    signal,
  );
  const store = (part, value, what) =>
    keep(id, part, value).catch(() => warn(`Save ${what}. ${UNKEPT}`));
  const { file, ...labels } = source;
  const save = () => store("transcript", editor.transcript, "the transcript");
  const draw = () => {
    view.show(editor.segments);
    byId("facts").textContent = facts(transcript, editor.words);
    byId("undo").disabled = !editor.canUndo;
    byId("redo").disabled = !editor.canRedo;
  };
  const onChange = () => {
    draw();
    source.isEdited = true;
    store("source", { ...labels, isEdited: true }, "the transcript");
    save();
  };
  editor.addEventListener("change", onChange, { signal });
  addCommands(editor, view, playback, signal);
  draw();
  transcript.warnings.forEach(warn);
  showHeading(source, transcript, (format) =>
    editor
      .settled()
      .then((edited) => download(format, source, edited))
      .catch(onError),
  );
  const parts = isStored
    ? []
    : [store("source", labels, "the transcript"), save(), store("file", file, "the recording")];
  return { id, source, editor, stored: Promise.all(parts) };
}

function showHeading({ name, isRecorded }, { language }, save) {
  root.lang = language ?? "";
  document.title = `${name} – Wordspan`;
  byId("name").textContent = name;
  for (const button of byId("downloads").querySelectorAll("button")) {
    button.hidden = button.value === "wav" && !isRecorded;
    button.onclick = () => save(button.value);
  }
  // So that Space plays, and Tab goes on from here. Whoever is typing is not disturbed.
  if (!document.activeElement.matches("textarea, select, input:not([type=file])"))
    byId("name").focus();
}

function facts({ duration, language, model }, words) {
  const length = duration < 60 ? `${duration.toFixed(1)} s` : clock(Math.round(duration));
  const size = `${count(words.length)} ${words.length === 1 ? "word" : "words"}`;
  const doubts = words.filter(isDoubtful).length;
  const parts = [
    length,
    size,
    doubts && `${count(doubts)} doubtful`,
    language && languageName(language),
    model,
  ];
  return parts.filter(Boolean).join(" · ");
}
