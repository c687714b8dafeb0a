"""Using the page, as a person would."""

import io
import json
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from support.media import sndfile, speech
from wordspan.audio.sample import OTHER_VOICE, PATH, read_sample
from wordspan.audio.source import open_recording

expect.set_options(timeout=60_000)

CLIP = PATH.read_bytes()
DIALOGUE = sndfile(np.concatenate([read_sample(), read_sample(OTHER_VOICE)]))
FIRST, SECOND = "Every word has its place in time.", "Can you hear where it begins?"

# Notes the samples that go to the loudspeaker, and the words that light up.
LISTENER = """
window.played = [];
window.lit = [];
const { start } = AudioBufferSourceNode.prototype;
AudioBufferSourceNode.prototype.start = function (when, offset, duration) {
  const edges = [offset, offset + duration].map((s) => Math.round(s * this.buffer.sampleRate));
  played.push({ when, samples: this.buffer.getChannelData(0).slice(...edges) });
  start.call(this, when, offset, duration);
};
new MutationObserver((changes) => {
  for (const { target } of changes) {
    const word = target.textContent;
    if (target.matches(".current") && lit.at(-1) !== word) lit.push(word);
  }
}).observe(document, { subtree: true, attributeFilter: ["class"] });
"""


# Chromium's own fake microphone runs by the wall clock, and stutters on a busy machine. This one
# plays in the page's audio graph, and so loses no sample.
STEADY_MICROPHONE = """(clip) => {
  AudioContext.prototype.createMediaStreamSource = function () {
    const buffer = new AudioBuffer({ length: 120 * 48000, sampleRate: 48000 });
    buffer.copyToChannel(Float32Array.from(clip), 0);
    const source = new AudioBufferSourceNode(this, { buffer });
    AudioScheduledSourceNode.prototype.start.call(source); // Unseen by LISTENER.
    return source;
  };
}"""


def start_dictating(page, *, is_steady=True):
    page.context.grant_permissions(["microphone"])
    if is_steady:
        page.evaluate(STEADY_MICROPHONE, speech(48_000).tolist())
    press(page, "Record")
    expect(page.locator("#transcript")).to_contain_text("place in time")


def choose(page, audio, name="talk.wav"):
    choose_several(page, {name: audio})


def choose_several(page, files):
    given = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    page.set_input_files("#file", given)


def reopen(page, answer, audio=CLIP):
    choose_several(page, {"saved.json": json.dumps(answer).encode(), "talk.wav": audio})
    expect(page.locator("#name")).to_have_text("talk.wav")


def upload(page, audio, name="talk.wav"):
    choose(page, audio, name)
    expect(page.locator("#name:visible")).to_have_text(name)


def download(page, label):
    with page.expect_download() as saving:
        page.get_by_role("group", name="Download").get_by_role(
            "button", name=label, exact=True
        ).click()
    return saving.value.suggested_filename, Path(saving.value.path()).read_bytes()


def transcript(page):
    return json.loads(download(page, "JSON")[1])


def words(page):
    return page.locator(".word").all_text_contents()


def wait_until(page, condition):
    """Playwright's own waiting evaluates a string, which the page's policy forbids."""
    page.evaluate(
        f"""async () => {{
          for (const end = Date.now() + 60000; !({condition}); ) {{
            if (Date.now() > end) throw new Error("It never held.");
            await new Promise((resolve) => setTimeout(resolve, 10));
          }}
        }}"""
    )


def played(page, index):
    return np.array(page.evaluate(f"played[{index}].samples.join()").split(","), float)


def decoded(audio):
    """The first channel, on the server's clock."""
    with open_recording(io.BytesIO(audio)) as recording:
        return np.concatenate(list(recording.blocks))[:, 0]


def assert_plays_spans(page, audio, *indices):
    said, samples = transcript(page)["words"], decoded(audio)
    for turn, index in enumerate(indices):
        span = samples[said[index]["start_sample"] : said[index]["end_sample"]]
        assert np.abs(span).max() > 0.05
        page.locator(".word").nth(index).click()
        wait_until(page, f"played.length > {turn}")
        np.testing.assert_allclose(played(page, turn), span, atol=1e-3)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def rows(page):
    return page.locator(".segment p").all_text_contents()


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)


def type_over(page, index, text, *, whole=False):
    page.locator(".word").nth(index).focus()
    keys(page, "e", *["Control+a"] * whole)
    page.keyboard.insert_text(text)
    keys(page, "Enter")


def name_speaker(page, index, name, button="Everywhere"):
    page.locator(".word").nth(index).focus()
    keys(page, "v")
    page.get_by_label("Name", exact=True).fill(name)
    press(page, button)
    expect(page.locator(".word:focus")).to_have_count(1)


def listed(page):
    return page.locator("#entries strong")


def another_tab(page):
    other = page.context.new_page()
    other.goto(page.url)
    return other


def wait_until_stored(page, text):
    """Resolves once the newest transcript in the browser's storage holds the text."""
    newest = """import("./page/storage.js").then(async (storage) =>
      storage.load((await storage.listed()).find((entry) => entry.hasTranscript).id))"""
    wait_until(page, f"JSON.stringify((await {newest}).transcript).includes({json.dumps(text)})")
