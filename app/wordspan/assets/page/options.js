// The form of options. A run takes a copy, as a plain object, which its transcript then keeps.
//
// A text and a track are about one recording. Once a run has used them, the next recording starts
// without. All other options stay, and outlast a reload.

import { byId, showText } from "./dom.js";
import { languageName } from "./format.js";

const ITEM = "wordspan-options";
const UNSET = { mode: "transcribe", text: "", track: "" };
const LAYOUT = ["line_width", "lines", "max_cue_s", "max_cps", "highlight"];

const form = byId("settings");
const { model, language, text } = form.elements;

let models = [];
/** Those of `UNSET` that the user has set since a run last used them. */
let unused = new Set();
/** A stored choice waits here until the server has said what there is to choose. */
let wanted = {};

const controls = () => [...form.elements].filter(({ name }) => name);

function readAll() {
  const values = Object.fromEntries(controls().map(({ name }) => [name, ""]));
  return { ...values, ...Object.fromEntries(new FormData(form)), ...wanted };
}

export const read = () =>
  Object.fromEntries(Object.entries(readAll()).filter(([name]) => !LAYOUT.includes(name)));

function write(values) {
  for (const control of controls().filter(({ name }) => name in values)) {
    const value = values[control.name];
    if (["checkbox", "radio"].includes(control.type)) control.checked = control.value === value;
    else control.value = value;
  }
  wanted = { model: values.model ?? model.value, language: values.language ?? language.value };
  offerChoices();
  remember();
}

function remember() {
  try {
    localStorage.setItem(ITEM, JSON.stringify({ values: readAll(), unused: [...unused] }));
  } catch {
    // They then last as long as the tab.
  }
}

export function forget() {
  write({ ...UNSET, keywords: "" });
  localStorage.removeItem(ITEM);
}

/** Those of a piece of work. What the user has just typed for another stays. */
export function show({ options, track }) {
  const own = Object.entries(options ?? { ...UNSET, track: track ?? "" });
  write(Object.fromEntries(own.filter(([name]) => !unused.has(name))));
}

export function noteUsed() {
  unused = new Set();
  remember();
}

export function forNewRecording() {
  const isAligning = unused.has("mode") || unused.has("text");
  const stale = Object.keys(UNSET).filter(
    (name) => !(name === "mode" ? isAligning : unused.has(name)),
  );
  write(Object.fromEntries(stale.map((name) => [name, UNSET[name]])));
  return read();
}

/** The form's, with the run's own text and track unless the user has changed those. */
export function forAnotherTry(options) {
  const own = Object.keys(UNSET).filter((name) => !unused.has(name));
  return { ...read(), ...Object.fromEntries(own.map((name) => [name, options[name]])) };
}

export const hasUnusedText = () => unused.has("text") && text.value.trim();

export function useText(content) {
  unused.add("text").add("mode");
  write({ mode: "align", text: content });
  byId("options").open = true;
}

export function askForText() {
  unused.add("mode");
  byId("options").open = true;
  text.focus();
  throw new Error("Paste the text to align, or drop it on the page, and then start again.");
}

export const keywordsOf = (options) =>
  (options?.mode === "transcribe" ? options.keywords : "")
    .split(/[\n\t,;、，；]/)
    .map((phrase) => phrase.trim())
    .filter(Boolean);

const picked = (options, names) =>
  names.map((name) => [name, options[name].trim()]).filter(([, v]) => v);

function recognitionFields(options) {
  const keywords = keywordsOf(options).map((phrase) => ["keywords", phrase]);
  return [...picked(options, ["model", "language", "speakers", "numbers", "fillers"]), ...keywords];
}

export function toFields(options) {
  if (options.mode === "transcribe") {
    return [...recognitionFields(options), ...picked(options, ["task", "track"])];
  }
  return [...picked(options, ["language", "speakers", "track"]), ["text", options.text]];
}

/** An alignment has captions, until its text is aligned. */
export const toStreamFields = (options) =>
  options.mode === "align" ? [] : recognitionFields(options);

/** Whether a dictation has to be sent again, whole, for what live words can't have. */
export const needsWholeFile = ({ mode, task }) => mode === "align" || Boolean(task);

/** Of subtitles. Throws if one is out of its range. */
export function layoutFields() {
  if (checkLayout()) return picked(readAll(), LAYOUT);
  byId("options").open = byId("more").open = true;
  byId("layout").querySelector(":invalid").focus();
  throw new DOMException("The field says what is wrong.", "AbortError");
}

export function checkLayout() {
  const fields = [...byId("layout").querySelectorAll("[type=number]")];
  for (const field of fields) {
    const complaint = field.validity.valid
      ? ""
      : `Give a number from ${field.min} to ${field.max}.`;
    showText(byId(field.getAttribute("aria-describedby")), complaint);
    field.ariaInvalid = Boolean(complaint);
  }
  return fields.every(({ validity }) => validity.valid);
}

export function offerModels(served) {
  if (!served.length || JSON.stringify(served) === JSON.stringify(models)) return;
  models = served;
  offerChoices();
}

function offerChoices() {
  if (!models.length) return;
  const chosen = { model: model.value, language: language.value, ...wanted };
  const automatic = () => new Option("Automatic", "");
  const names = models.map(({ name }) => new Option(name, name));
  offer(model, names.length > 1 ? [automatic(), ...names] : names, chosen.model);
  // The server picks the model that aligns.
  const isAny = form.elements.mode.value === "align" || !model.value;
  const able = models.filter(({ name }) => isAny || name === model.value);
  const codes = new Set(able.flatMap(({ languages }) => languages));
  const named = [...codes].map((code) => new Option(languageName(code), code));
  named.sort((a, b) => a.text.localeCompare(b.text));
  offer(language, [automatic(), ...named], chosen.language);
  const { task } = form.elements;
  task.parentNode.hidden = task.disabled = !able.some(({ translates }) => translates);
  wanted = {};
}

function offer(select, choices, chosen) {
  select.replaceChildren(...choices);
  select.selectedIndex = Math.max(choices.map(({ value }) => value).indexOf(chosen), 0);
}

function recall() {
  try {
    const stored = JSON.parse(localStorage.getItem(ITEM)) ?? { values: {}, unused: [] };
    unused = new Set(stored.unused);
    write(stored.values);
  } catch {
    // The browser refuses storage.
  }
}

form.onsubmit = (event) => event.preventDefault(); // Enter in a field starts nothing.
form.oninput = ({ target }) => {
  if (target.name in UNSET) unused.add(target.name);
  if (["mode", "model"].includes(target.name)) offerChoices();
  checkLayout();
  remember();
};
byId("options").open = matchMedia("(min-width: 52.01rem)").matches;
recall();
checkLayout();
