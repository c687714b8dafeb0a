// Saving a result. Its formats are the server's, the same as on the command line.

import { converted } from "./api.js";
import { element } from "./dom.js";
import { layoutFields } from "./options.js";

const KEEP_MS = 60_000;
const SUFFIXES = { text: "txt", textgrid: "TextGrid", audacity: "audacity.txt" };

/** JSON and a recording need no server, so that work can be saved while that is away. */
function made(format, file, transcript) {
  if (format === "wav") return file;
  if (format === "json") return new Blob([JSON.stringify(transcript), "\n"]);
  return converted(transcript, format, layoutFields());
}

export async function download(format, { name, file }, transcript) {
  const href = URL.createObjectURL(await made(format, file, transcript));
  const stem = name.replace(/(?!^)\.[^.]*$/, "");
  element("a", { href, download: `${stem}.${SUFFIXES[format] ?? format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
}
