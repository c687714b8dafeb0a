// A video's picture, with its subtitles. It is silent, and follows the sound that the page plays.

import { converted } from "./api.js";
import { byId, element } from "./dom.js";
import { checkLayout, layoutFields } from "./options.js";

const DRIFT_S = 0.2;
const SETTLE_MS = 300;

const video = byId("picture");

export class Picture {
  #editor;
  #offsetS;
  #timer;
  #signal;

  /** The element keeps the picture's clock, on which the audio begins at the offset. */
  constructor(file, editor, signal) {
    [this.#editor, this.#signal] = [editor, signal];
    this.#offsetS = editor.transcript.offset ?? 0;
    const refresh = () => {
      clearTimeout(this.#timer);
      if (!video.hidden) this.#timer = setTimeout(() => this.#showSubtitles(), SETTLE_MS);
    };
    video.onloadedmetadata = () => {
      video.hidden = !video.videoWidth;
      this.follow(0, false);
      refresh();
    };
    editor.addEventListener("change", refresh, { signal });
    byId("layout").addEventListener("change", refresh, { signal });
    signal.addEventListener("abort", () => this.#close());
    if (file) video.src = URL.createObjectURL(file);
  }

  follow(timeS, isPlaying) {
    if (video.hidden) return;
    const wantedS = timeS + this.#offsetS;
    const isOff = Math.abs(video.currentTime - wantedS) > (isPlaying ? DRIFT_S : 0.001);
    if (isOff && !(isPlaying && video.seeking)) video.currentTime = wantedS;
    if (!isPlaying) video.pause();
    else if (video.paused) video.play().catch(() => {}); // The next pause may overtake it.
  }

  async #showSubtitles() {
    // While the server is away, or an option is wrong, the last ones stay.
    if (!checkLayout()) return;
    const file = await converted(this.#editor.transcript, "vtt", layoutFields()).catch(() => null);
    if (!file || this.#signal.aborted) return;
    URL.revokeObjectURL(video.firstChild?.src);
    video.replaceChildren(element("track", { src: URL.createObjectURL(file), kind: "captions" }));
    video.firstChild.track.mode = "showing";
  }

  #close() {
    clearTimeout(this.#timer);
    for (const { src } of [video, ...video.children]) URL.revokeObjectURL(src);
    video.replaceChildren();
    video.removeAttribute("src");
    video.load();
    video.hidden = true;
  }
}
