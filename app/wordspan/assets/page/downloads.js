// Saving a result. Its formats are the server's, the same as on the command line.

import { converted, silenced } from "./api.js";
import { byId, element } from "./dom.js";
import { stemOf } from "./files.js";
import { layoutFields } from "./options.js";
import { HIDDEN } from "./words.js";

const KEEP_MS = 60_000;
const SUFFIXES = { text: "txt", textgrid: "TextGrid", audacity: "audacity.txt" };
const SUBTITLES = ["srt", "vtt", "ass"];
const KEPT_CODINGS = /\.(flac|mp3|m4a)$/i; // Any other recording comes back as WAV.

const group = byId("downloads");

/** `work` is the open one. `settled` resolves with its transcript, and with any edit that is open. */
export function addDownloads(work, settled, onError, signal) {
  const on = (target, type, listener) => target.addEventListener(type, listener, { signal });
  const offer = () => {
    const hasHidden = work.editor.words.some(({ word }) => word === HIDDEN);
    group.querySelector("[value=wav]").hidden = !work.source.isRecorded || hasHidden;
    group.querySelector("[value=silenced]").hidden = !work.file || !hasHidden;
  };
  // Closing an edit would move the button away from under the click.
  on(group, "mousedown", (event) => event.preventDefault());
  on(group, "click", async ({ target }) => {
    if (!target.value || target.ariaBusy) return;
    target.ariaBusy = "true";
    onError(null);
    try {
      save(...(await made(target.value, work, await settled())));
    } catch (error) {
      onError(error);
    } finally {
      target.ariaBusy = null;
    }
  });
  on(work.editor, "change", offer);
  offer();
}

/** Its content and its name. JSON and a recording need no server, which may be away. */
async function made(format, { source: { name, track }, file }, transcript) {
  const named = (suffix) => `${stemOf(name)}.${suffix}`;
  if (format === "wav") return [file, named("wav")];
  if (format === "json") return [new Blob([JSON.stringify(transcript), "\n"]), named("json")];
  if (format === "silenced") {
    const coding = KEPT_CODINGS.exec(file.name)?.[1].toLowerCase() ?? "wav";
    return [await silenced(file, transcript, coding, track), named(`hidden.${coding}`)];
  }
  const fields = SUBTITLES.includes(format) ? layoutFields() : [["title", name]];
  return [await converted(transcript, format, fields), named(SUFFIXES[format] ?? format)];
}

function save(content, download) {
  const href = URL.createObjectURL(content);
  element("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
}
