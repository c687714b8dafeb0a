// The result card: a finished transcript, or the words of a recording that is still going on.

import { openAudio } from "./audio.js";
import { addCommands } from "./commands.js";
import { byId, element } from "./dom.js";
import { addDownloads } from "./downloads.js";
import { Editor } from "./editor.js";
import { clock, count, languageName } from "./format.js";
import { keywordsOf } from "./options.js";
import { Picture } from "./picture.js";
import { Playback } from "./playback.js";
import { Saver } from "./saving.js";
import { occurrences } from "./search.js";
import { TranscriptView } from "./transcript.js";
import { isDoubtful } from "./words.js";

const NO_RECORDING = "Drop it here, or choose it, to hear the words.";
const UNKEPT =
  "This browser has no room to keep this, or refuses to. Download the JSON before you close the tab.";
const DELETED = "This was deleted in another tab. Download the JSON if you want to keep it.";
const COPIED = "Another tab changed the same words at once. Yours are in the list, as a copy.";
const SAME_LENGTH_S = 0.5;
const MAX_KEYWORDS = 50; // That are listed.

const [card, root, warnings] = ["result", "transcript", "warnings"].map(byId);

let shown = new AbortController();

export function clearResult() {
  shown.abort();
  shown = new AbortController();
  card.hidden = warnings.hidden = true;
  card.classList.remove("live");
  warnings.replaceChildren();
  document.title = "Wordspan";
}

export function showLive() {
  return open(0, { isLive: true });
}

function open(offsetS, { isLive }) {
  clearResult();
  card.classList.toggle("live", isLive);
  card.hidden = false;
  return new TranscriptView(root, offsetS, shown.signal);
}

/** Shows a piece of work, and keeps it as it is edited. Returns it as the open one. */
export function showResult({ transcript, ...stored }, events) {
  const [view, { signal }] = [open(transcript.offset ?? 0, { isLive: false }), shown];
  const work = { ...stored, needsRecording: !stored.file };
  const notices = new Notices(signal);
  const audio = recordingOf(work, transcript, notices, signal);
  const editor = (work.editor = new Editor(transcript, audio, notices.add, signal));
  const picture = new Picture(work.file, editor, signal);
  const playback = new Playback(editor, view, picture, notices.add, signal);
  editor.addEventListener("change", () => draw(), { signal });
  const commands = addCommands(work, view, playback, notices, events, signal);
  const draw = () => {
    view.show(editor.segments);
    byId("facts").textContent = facts(transcript, editor.words);
    [byId("undo").disabled, byId("redo").disabled] = [!editor.canUndo, !editor.canRedo];
    notices.showWarnings(editor.transcript);
    showKeywords(keywordsOf(work.source.options), editor.segments, commands.find);
  };
  notices.onPlace = (timeS) => playback.playAt(timeS);
  work.saved = keepEdits(work, view, notices, events, signal);
  work.rename = (name) => {
    work.source = { ...work.source, name };
    [byId("name").textContent, document.title] = [name, `${name} – Wordspan`];
  };
  const settled = () => (view.finishTyping(), editor.settled());
  addDownloads(work, settled, events.onError, signal);
  work.rename(work.source.name);
  root.lang = transcript.language ?? "";
  draw();
  // So that Space plays, and Tab goes on from here. Whoever is typing is not disturbed.
  if (!document.activeElement.matches("textarea, select, input:not([type=file])"))
    byId("name").focus();
  return work;
}

async function recordingOf(work, { samples, sample_rate }, notices, signal) {
  if (!work.file) throw new Error(NO_RECORDING);
  const wantedS = samples / sample_rate;
  const audio = await openAudio(work.file, work.source.track, wantedS, signal);
  // A list of words that came without a length ends with its last word.
  const isOpenEnded = work.editor.words.at(-1)?.end_sample === samples && audio.lengthS > wantedS;
  if (Math.abs(audio.lengthS - wantedS) > SAME_LENGTH_S && !isOpenEnded) {
    const lengths = `${audio.lengthS.toFixed(1)} s, and the transcript's ${wantedS.toFixed(1)} s`;
    const another = element("button", { className: "link" }, "Choose another recording");
    another.onclick = () => byId("file").click();
    work.needsRecording = true;
    notices.add(`This may be the wrong recording: it lasts ${lengths}.`, another);
  }
  return audio;
}

/** Returns a function that resolves when all is stored. */
function keepEdits(work, view, notices, { onEdit, onUnkept, onCopy }, signal) {
  const { editor } = work;
  const lost = (why) => () => (onUnkept(editor.transcript), notices.add(why));
  const onConflict = async (transcript) => (await onCopy(transcript), notices.add(COPIED));
  const isTyping = () => view.isTyping;
  editor.addEventListener("change", ({ detail }) => onEdit(editor.transcript, detail >= 0), {
    signal,
  });
  if (work.isUnkept) return (notices.add(UNKEPT), () => {});
  const events = { onConflict, onDeleted: lost(DELETED), onFailure: lost(UNKEPT), isTyping };
  const saver = new Saver(work, editor, events, signal);
  root.addEventListener("typed", () => saver.sync(), { signal });
  return () => saver.sync();
}

/** The transcript's own warnings, and after them the page's. */
class Notices {
  #own = new Map();
  #transcript = {};

  constructor(signal) {
    this.signal = signal;
  }

  add = (text, ...controls) => {
    if (this.signal.aborted || this.#own.has(text)) return;
    this.#own.set(text, element("li", {}, text, ...controls.flatMap((control) => [" ", control])));
    this.#draw();
  };

  /** A button that plays from a time of the recording. */
  place(timeS, label) {
    return element("button", { className: "link", onclick: () => this.onPlace(timeS) }, label);
  }

  showWarnings(transcript) {
    if (transcript.warnings === this.#transcript.warnings) return;
    this.#transcript = transcript;
    this.#draw();
  }

  #draw() {
    const { warnings: texts = [], warning_details: details = [] } = this.#transcript;
    const items = texts.map((text, at) => {
      const startS = details[at]?.start;
      return element(
        "li",
        {},
        text,
        ...(startS === undefined ? [] : [" ", this.place(startS, "Go there")]),
      );
    });
    warnings.replaceChildren(...items, ...this.#own.values());
    warnings.hidden = !warnings.children.length;
  }
}

function showKeywords(keywords, segments, find) {
  const items = keywords.slice(0, MAX_KEYWORDS).map((phrase) => {
    const { length } = occurrences(segments, phrase);
    const label = [element("bdi", {}, phrase), length ? `× ${length}` : "not found"];
    return element("button", { disabled: !length, onclick: () => find(phrase) }, ...label);
  });
  byId("found").replaceChildren(...items);
  byId("found").hidden = !items.length;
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
