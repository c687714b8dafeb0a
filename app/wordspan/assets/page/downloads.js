// Saving a result. Subtitles are the server's, the same as on the command line.

import { subtitles } from "./api.js";
import { element } from "./dom.js";

const KEEP_MS = 60_000;

const MAKERS = {
  txt: (_, transcript) => new Blob([transcript.text, "\n"]),
  json: (_, transcript) => new Blob([JSON.stringify(transcript), "\n"]),
  srt: (_, transcript) => subtitles(transcript, "srt"),
  vtt: (_, transcript) => subtitles(transcript, "vtt"),
  wav: (file) => file,
};

export async function download(format, file, transcript) {
  const href = URL.createObjectURL(await MAKERS[format](file, transcript));
  element("a", { href, download: `${file.name.replace(/(?!^)\.[^.]*$/, "")}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
}
