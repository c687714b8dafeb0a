// Files that are chosen or dropped, and what each is.

import { byId } from "./dom.js";

const [TEXT, SAVED] = [/\.(txt|srt|vtt)$/i, /\.json$/i];
const MAX_TEXT_BYTES = 2 << 20;

/** A name may have stops of its own, as "Dr. Lee" has. */
export const stemOf = (name) => name.replace(/(?!^)\.\w{1,5}$/, "");

/** The `text`, the `pairs` of a saved transcript and perhaps its recording, and other `recordings`. */
export async function sorted(files) {
  const [texts, saved] = [TEXT, SAVED].map((kind) => files.filter(({ name }) => kind.test(name)));
  const media = files.filter((file) => !texts.includes(file) && !saved.includes(file));
  if (texts.length > 1 || (texts.length && saved.length)) {
    throw new Error("Drop one text at a time, with its recording or alone.");
  }
  const isOnePair = saved.length === 1 && media.length === 1;
  const pairs = saved.map((json) => [
    json,
    media.find(({ name }) => isOnePair || stemOf(name) === stemOf(json.name)),
  ]);
  const recordings = media.filter((file) => !pairs.some((pair) => pair[1] === file));
  return { text: texts[0] && (await readText(texts[0])), pairs, recordings };
}

/** As the server reads a text. `file.text()` would ignore the byte order mark of UTF-16. */
async function readText(file) {
  if (file.size > MAX_TEXT_BYTES) throw new Error(`${file.name} is too long to align.`);
  const content = await new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file, "utf-8");
  });
  // U+FFFD stands for bytes that are no character. UTF-16 without its mark gives NULs.
  if (content.includes("\ufffd") || content.includes("\0")) {
    throw new Error(`${file.name} is not UTF-8. Save it as UTF-8, or paste its text.`);
  }
  return { name: file.name, content };
}

export function listenForFiles(take) {
  const holdsFiles = ({ dataTransfer }) => dataTransfer.types.includes("Files");
  byId("choose").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    const files = [...target.files];
    target.value = ""; // Else choosing the same file again would be no change.
    take(files);
  };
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
    take([...event.dataTransfer.files]);
  });
}
