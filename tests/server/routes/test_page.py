"""The page, in Chromium against a real server."""

import io
import json
import re
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from support.browser import CHROMIUM, chromium
from support.media import encode, sndfile, speech
from support.servers import refusal, running_server
from wordspan.audio.sample import PATH, TEXT
from wordspan.audio.source import open_recording

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
expect.set_options(timeout=60_000)

KEY = "s3cret/(key)="
MARKUP = "<b>R&amp;D</b> --> <img src=x>"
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


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser):
    """Fails its test on an uncaught error, or on anything that the page's policy blocks."""
    with browser.new_context() as context:
        tab, faults = context.new_page(), []
        tab.add_init_script(LISTENER)
        tab.on("pageerror", lambda error: faults.append(error.stack))
        tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield tab
    assert not faults


@pytest.fixture
def page(tab, server):
    tab.goto(str(server.client.base_url))
    return tab


def choose(page, audio, name="talk.wav"):
    page.set_input_files("#file", {"name": name, "mimeType": "", "buffer": audio})


def upload(page, audio, name="talk.wav"):
    choose(page, audio, name)
    expect(page.locator("#result:visible, #error:visible")).to_contain_text(name)


def download(page, label):
    with page.expect_download() as saving:
        page.get_by_role("group", name="Download").get_by_role("button", name=label).click()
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


def test_an_upload_is_shown_and_downloaded(page, server):
    audio = PATH.read_bytes()
    expected = server.transcribe(audio, keywords=["WORD", "In Time"], language="en")
    page.get_by_label("Language").select_option(label="English")
    page.get_by_label("Keywords").fill("WORD,\n\n In Time ")
    upload(page, audio, "my.talk.wav")
    assert words(page) == [word["word"] for word in expected["words"]]
    assert "WORD" in words(page)
    assert " ".join(page.locator(".segment p").all_text_contents()) == expected["text"]
    assert transcript(page) == expected
    assert download(page, "Text") == ("my.talk.txt", f"{expected['text']}\n".encode())
    for kind in ("srt", "vtt"):
        subtitles = server.client.post("/subtitles", params={"format": kind}, json=expected)
        assert download(page, kind) == (f"my.talk.{kind}", subtitles.content)


def variable_rate_mp3(samples, rate, **options):
    quality = {"flags": "+qscale", "global_quality": "472"}
    return tuned(samples, rate, "mp3", "libmp3lame", quality, options)


def aac(rate, container, **options):
    """Without noise substitution, which no two decodings share."""
    return tuned(speech(rate), rate, container, "aac", {"aac_pns": "0"}, options)


def tuned(samples, rate, container, codec, tuning, options):
    file = io.BytesIO()
    with av.open(file, "w", format=container, options=options) as output:
        stream = output.add_stream(codec, rate=rate, layout="mono", options=tuning)
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


FILES = {
    "variable.mp3": lambda: variable_rate_mp3(speech(44_100), 44_100),
    "memo.m4a": lambda: aac(44_100, "ipod"),
    "talk.flac": lambda: sndfile(speech(22_050), 22_050, "FLAC"),
    "24-bit.wav": lambda: sndfile(np.tile(speech(48_000), (2, 1)).T, 48_000, "WAVEX", "PCM_24"),
    "bare.mp3": lambda: variable_rate_mp3(speech(), 16_000, write_xing="0", id3v2_version="0"),
    "stereo.mp3": lambda: encode(speech(48_000), 48_000, "mp3", "libmp3lame", layout="stereo"),
    "quicktime.mov": lambda: aac(48_000, "mov"),
    "unedited.mp4": lambda: aac(16_000, "mp4", use_editlist="0"),
    "phone.wav": lambda: sndfile(speech(8000), 8000, "WAV", "ULAW"),
    "talk.opus": lambda: encode(speech(48_000), 48_000, "ogg", "libopus"),
}
RARER = [pytest.param(name, marks=pytest.mark.slow) for name in list(FILES)[3:]]


@pytest.mark.parametrize("name", [*list(FILES)[:3], *RARER])
def test_a_click_plays_exactly_the_word(tab, server, name):
    if not name.endswith(
        (".flac", ".opus")
    ):  # The others are cut into pieces, whatever their length.
        have_little_memory(tab)
    tab.goto(str(server.client.base_url))
    upload(tab, audio := FILES[name](), name)
    assert_plays_spans(tab, audio, 0, -1)


@pytest.mark.slow
def test_playback_joins_its_pieces(page):
    upload(page, audio := variable_rate_mp3(speech(repeats=5), 16_000), "talk.mp3")
    page.get_by_role("button", name="Play", exact=True).click()
    wait_until(page, "played.length == 2")
    first, second = (played(page, index) for index in (0, 1))
    assert page.evaluate("played[1].when - played[0].when") == pytest.approx(len(first) / 16_000)
    expected = decoded(audio)[: len(first) + len(second)]
    np.testing.assert_allclose(np.concatenate([first, second]), expected, atol=1e-3)


def have_little_memory(tab):
    """Makes a few seconds count as a long file."""
    tab.add_init_script("Object.defineProperty(navigator, 'deviceMemory', { value: 0.001 })")


def test_a_file_too_long_to_decode_is_streamed(tab, server):
    have_little_memory(tab)
    tab.add_init_script(
        """const { pause } = HTMLMediaElement.prototype;
        HTMLMediaElement.prototype.pause = function () { pause.call(this); window.media = this; }"""
    )
    tab.goto(str(server.client.base_url))
    upload(tab, sndfile(speech(), kind="FLAC"), "long.flac")
    expect(tab.locator("#warnings")).to_contain_text("too much memory")
    word, *_, last = transcript(tab)["words"][1:]
    tab.locator(".word").nth(1).click()
    wait_until(tab, "window.media?.paused")
    start_s, end_s = tab.evaluate("[media.played.start(0), media.played.end(0)]")
    assert start_s == pytest.approx(word["start"], abs=0.002)
    assert word["end"] - 0.01 <= end_s < last["end"]  # A timer ends it, and may be late.


def test_the_keyboard_reaches_the_words_and_they_light_up(page):
    page.get_by_role("button", name="try a sample").press("Enter")
    expect(page.locator("#name")).to_be_focused()
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_enabled()
    for key in ["Tab"] * 7 + ["ArrowDown", "ArrowRight"]:
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("you")
    page.keyboard.press("Enter")
    wait_until(page, "lit.length && !document.querySelector('.current')")
    assert page.evaluate("lit.splice(0)") == ["you"]
    page.keyboard.press("Space")
    wait_until(page, "lit.includes('begins?')")
    lit = page.evaluate("lit")
    assert len(lit) > 1
    assert lit == [word for word in TEXT.split()[8:] if word in lit]  # A slow frame may skip one.


def test_an_aligned_text_and_a_files_name_stay_text(page):
    page.get_by_label("Align a text").check()
    choose(page, PATH.read_bytes(), name := "<b>R&D --> <img src=x>.wav")
    expect(page.get_by_role("alert")).to_contain_text("Paste the text")
    choose(page, f"{TEXT}\r\n\r\n{MARKUP}".encode("utf-16"), "script.txt")
    expect(page.get_by_label("Text to align")).to_have_value(f"{TEXT}\n\n{MARKUP}")
    page.get_by_role("button", name="Align", exact=True).click()
    expect(page.locator("#name")).to_have_text(name)
    assert words(page) == f"{TEXT} {MARKUP}".split()
    assert page.locator("main :is(b, img)").count() == 0
    said, unsaid = (
        page.locator(".word").nth(index).evaluate("word => getComputedStyle(word).backgroundColor")
        for index in (1, 13)
    )
    assert re.search(r"[/,] 0\)$", said)
    assert re.search(r"[/,] 0\.[5-7]\d*\)$", unsaid)
    assert b"&lt;b&gt;R&amp;amp;D&lt;/b&gt;" in download(page, "VTT")[1]


def test_a_dropped_file_shows_progress_and_can_be_cancelled(page):
    page.route("**/transcribe", lambda route: None)  # It is never answered.
    drop = """async () => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([await (await fetch("page/sample.wav")).blob()], "a.wav"));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    with page.expect_request("**/transcribe"):
        page.evaluate(drop)
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#work")).to_be_hidden()
    expect(page.get_by_role("alert")).to_have_count(0)
    page.unroute_all()
    page.evaluate(
        """() => new MutationObserver(([{ target }]) => (window.step = target.textContent))
          .observe(document.getElementById("work-step"), { childList: true })"""
    )
    page.get_by_role("button", name="Transcribe again").click()
    expect(page.locator("#name")).to_have_text("a.wav")
    assert page.evaluate("step").startswith("Transcribing: 0:04")


def test_an_error_is_explained_and_an_unplayable_file_is_still_transcribed(page):
    choose(page, b"These are the minutes of the meeting.\n" * 200)
    expect(page.get_by_role("alert")).to_contain_text("not audio or video")
    expect(page.locator("#work")).to_be_hidden()
    upload(page, sndfile(speech(), kind="AIFF"), "talk.aiff")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator("#warnings")).to_contain_text("can't play")
    assert words(page) == TEXT.split()
    page.locator(".word").first.click()
    expect(page.locator("#detail")).to_contain_text("samples")


@pytest.mark.slow
def test_a_damaged_file_shows_its_warnings(page):
    audio = bytearray(variable_rate_mp3(speech(repeats=3), 16_000))
    audio[20_000:30_000] = bytes(10_000)
    upload(page, bytes(audio), "damaged.mp3")
    [warning] = transcript(page)["warnings"]
    expect(page.locator("#warnings li")).to_contain_text([warning, "out of step"])


def test_the_microphone_is_transcribed_and_kept(page):
    page.context.grant_permissions(["microphone"])
    page.get_by_role("button", name="Record").click()
    expect(page.locator("#transcript")).to_contain_text("place in time")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#name")).to_have_text("recording.wav")
    answer, (_, audio) = transcript(page), download(page, "Audio")
    assert "place in time" in answer["text"]
    assert soundfile.info(io.BytesIO(audio)).frames == answer["samples"]
    assert_plays_spans(page, audio, words(page).index("place"))


def test_the_key_is_asked_for_and_sent_everywhere(tab, toy):
    flags = ["--model", toy, "--workers", 1, "--drain-s", 0.5]
    with running_server(*flags, env={"WORDSPAN_API_KEY": KEY}) as locked:
        tab.goto(str(locked.client.base_url))
        for given, complaint in [("wrong", "not this server's key"), ("鍵", "can't hold")]:
            tab.get_by_label("API key").fill(given)
            tab.keyboard.press("Enter")
            expect(tab.get_by_role("alert")).to_contain_text(complaint)
        tab.get_by_label("API key").fill(KEY)
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("dialog")).to_be_hidden()
        tab.reload()
        upload(tab, PATH.read_bytes())
        assert download(tab, "VTT")[1].startswith(b"WEBVTT")
        tab.context.grant_permissions(["microphone"])
        tab.get_by_role("button", name="Record").click()
        expect(tab.get_by_role("button", name="Stop")).to_be_visible()
        expect(tab.locator("#live-time")).not_to_have_text("0:00")
    expect(tab.locator("#warnings")).to_contain_text("The recording is kept")
    tab.get_by_role("button", name="Transcribe again").click()
    expect(tab.get_by_role("alert")).to_contain_text("can't be reached")


def test_it_fits_a_phone_and_asks_only_its_own_server(tab, server):
    asked = []
    tab.on("request", lambda request: asked.append(request.url.removeprefix("blob:")))
    tab.set_viewport_size({"width": 320, "height": 640})
    tab.goto(str(server.client.base_url))
    assert tab.evaluate("document.documentElement.scrollWidth") == 320
    upload(tab, PATH.read_bytes(), f"{'long' * 40}.wav")
    assert tab.evaluate("document.documentElement.scrollWidth") == 320
    assert {url.split("/")[2] for url in asked} == {f"127.0.0.1:{server.port}"}


def test_only_the_pages_own_files_are_served(server):
    assert "default-src 'none'" in server.client.get("/").headers["content-security-policy"]
    for name in ("edges.json", "..%2Fedges.json", "missing.js"):
        refusal(server.client.get(f"/page/{name}"), 404)
