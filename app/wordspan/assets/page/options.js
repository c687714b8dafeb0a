// The options: what can be chosen, and what has been.

import { byId } from "./dom.js";
import { languageName } from "./format.js";

const [form, model, language, keywords, text] = [
  "settings",
  "model",
  "language",
  "keywords",
  "text",
].map(byId);

let models = [];

export const task = () => form.elements.task.value;

export function offerModels(served) {
  if (!served.length || JSON.stringify(served) === JSON.stringify(models)) return;
  models = served;
  offer(
    model,
    models.map(({ name }) => new Option(name, name)),
  );
  offerLanguages();
}

function offerLanguages() {
  // The server picks the model that aligns.
  const able = models.filter(({ name }) => task() === "align" || name === model.value);
  const codes = new Set(able.flatMap(({ languages }) => languages));
  const named = [...codes].map((code) => new Option(languageName(code), code));
  named.sort((a, b) => a.text.localeCompare(b.text));
  offer(language, [new Option("Automatic", ""), ...named]);
}

function offer(select, options) {
  const chosen = select.value;
  select.replaceChildren(...options);
  select.selectedIndex = Math.max(
    options.findIndex(({ value }) => value === chosen),
    0,
  );
}

export const track = () => byId("track").value.trim();

/** Those of a form's controls that have a name, and a value. */
const named = (selector) =>
  [...form.querySelectorAll(`${selector} [name]`)]
    .filter((control) => control.value && (control.type !== "checkbox" || control.checked))
    .map(({ name, value }) => [name, value]);

export const layoutFields = () => named("#layout");

/** Whether a dictation has to be sent again, whole, for what live words can't have. */
export const needsWholeFile = () =>
  task() === "align" || byId("speakers").value || named("#style").length;

/** The fields of a request for `transcribe`, `align` or `stream`. */
export function fields(route) {
  const common = [["language", language.value]];
  if (route !== "stream") common.push(["speakers", byId("speakers").value], ["track", track()]);
  if (route === "align") return [...common, ["text", text.value]];
  if (task() === "align") return [["model", model.value]]; // Captions, until the text is aligned.
  const phrases = keywords.value.split(/[\n\t,;、，；]/).map((phrase) => phrase.trim());
  const favoured = phrases.filter(Boolean).map((phrase) => ["keywords", phrase]);
  return [
    ...common,
    ["model", model.value],
    ...favoured,
    ...(route === "stream" ? [] : named("#style")),
  ];
}

export function requireText(button) {
  if (task() !== "align" || text.value.trim()) return;
  byId("options").open = true;
  text.focus();
  throw new Error(`Paste the text to align, and then press ${button}.`);
}

/** As the server reads a text. `file.text()` would ignore the byte order mark of UTF-16. */
function readText(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file, "utf-8");
  });
}

export async function useTextFile(file) {
  const content = await readText(file);
  // U+FFFD stands for bytes that are no character. UTF-16 without its mark gives NULs.
  if (content.includes("\ufffd") || content.includes("\0")) {
    throw new Error(`${file.name} is not UTF-8. Save it as UTF-8, or paste its text.`);
  }
  text.value = content;
  form.elements.task.value = "align";
  byId("options").open = true;
  offerLanguages();
}

form.addEventListener("change", ({ target }) => target === language || offerLanguages());
byId("options").open = matchMedia("(min-width: 52.01rem)").matches;
offerLanguages();
