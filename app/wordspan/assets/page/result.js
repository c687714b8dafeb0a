// The result card: a finished transcript, or the words of a recording that is still going on.

import { Playback } from "./playback.js";
import { byId, element } from "./dom.js";
import { download } from "./downloads.js";
import { clock, count, languageName } from "./format.js";
import { TranscriptView } from "./transcript.js";

const [card, root, warnings] = ["result", "transcript", "warnings"].map(byId);

let shown = new AbortController();

export function clearResult() {
  shown.abort();
  shown = new AbortController();
  card.hidden = warnings.hidden = true;
  warnings.replaceChildren();
  document.title = "Wordspan";
}

function open(handlers, { isLive }) {
  clearResult();
  card.classList.toggle("live", isLive);
  card.hidden = false;
  return new TranscriptView(root, handlers, shown.signal);
}

export function showLive() {
  const ignore = () => {};
  return open({ onChoose: ignore, onPlayWord: ignore, onPlayFrom: ignore }, { isLive: true });
}

export function showResult(file, transcript, { isRecorded, onError }) {
  const handlers = {
    onChoose: (index) => playback.choose(index),
    onPlayWord: (index) => playback.playWord(index),
    onPlayFrom: (index) => playback.playFrom(index),
  };
  const view = open(handlers, { isLive: false });
  const { signal } = shown;
  const warn = (text) => {
    if (signal.aborted || warnings.lastChild?.textContent === text) return;
    warnings.append(element("li", {}, text));
    warnings.hidden = false;
  };
  const playback = new Playback(file, transcript, view, warn, signal);
  for (const segment of transcript.segments) view.add(segment, transcript.words);
  transcript.warnings.forEach(warn);
  root.lang = transcript.language ?? "";
  document.title = `${file.name} – Wordspan`;
  byId("name").textContent = file.name;
  byId("facts").textContent = facts(transcript);
  for (const button of byId("downloads").querySelectorAll("button")) {
    button.hidden = button.value === "wav" && !isRecorded;
    button.onclick = () => download(button.value, file, transcript).catch(onError);
  }
  // So that Space plays, and Tab goes on from here. Whoever is typing is not disturbed.
  if (!document.activeElement.matches("textarea, select")) byId("name").focus();
}

function facts({ duration, words, language, model }) {
  const length = duration < 60 ? `${duration.toFixed(1)} s` : clock(Math.round(duration));
  const size = `${count(words.length)} ${words.length === 1 ? "word" : "words"}`;
  return [length, size, language && languageName(language), model].filter(Boolean).join(" · ");
}
