"""The page, in Chromium against a real server."""

import io
import re

import av
import numpy as np
import pytest
import soundfile
import soxr
from playwright.sync_api import expect

from support.media import encode, sndfile, speech
from support.page import (
    assert_plays_spans,
    choose,
    decoded,
    download,
    keys,
    played,
    press,
    start_dictating,
    transcript,
    upload,
    wait_until,
    words,
)
from support.servers import refusal, running_server
from wordspan.audio.sample import PATH, TEXT

KEY = "s3cret/(key)="
MARKUP = "<b>R&amp;D</b> --> <img src=x>"


def test_an_upload_is_shown_and_downloaded(page, server):
    audio = PATH.read_bytes()
    expected = server.transcribe(audio, keywords=["WORD", "In Time"], language="en")
    page.get_by_label("Language").select_option(label="English")
    page.get_by_label("Keywords").fill("WORD;\n\n In Time, ")
    upload(page, audio, "my.talk.wav")
    assert words(page) == [word["word"] for word in expected["words"]]
    assert "WORD" in words(page)
    assert " ".join(page.locator(".segment p").all_text_contents()) == expected["text"]
    assert transcript(page) == expected
    assert download(page, "Text") == ("my.talk.txt", f"{expected['text']}\n".encode())
    for kind in ("srt", "vtt"):
        subtitles = server.client.post("/subtitles", params={"format": kind}, json=expected)
        assert download(page, kind.upper()) == (f"my.talk.{kind}", subtitles.content)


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
def test_a_click_plays_exactly_the_word(page, name):
    page.route("**/audio?*", lambda route: route.abort())  # The browser decodes these itself.
    upload(page, audio := FILES[name](), name)
    assert_plays_spans(page, audio, 0, -1)


@pytest.mark.slow
def test_playback_joins_its_pieces(page):
    upload(page, audio := variable_rate_mp3(speech(repeats=5), 16_000), "talk.mp3")
    page.get_by_role("button", name="Play", exact=True).click()
    wait_until(page, "played.length == 2")
    first, second = (played(page, index) for index in (0, 1))
    assert page.evaluate("played[1].when - played[0].when") == pytest.approx(len(first) / 16_000)
    expected = decoded(audio)[: len(first) + len(second)]
    np.testing.assert_allclose(np.concatenate([first, second]), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "container", "codec"),
    [
        ("talk.aiff", "aiff", "pcm_s16be"),
        pytest.param("talk.m4a", "ipod", "alac", marks=pytest.mark.slow),
        pytest.param("talk.avi", "avi", "ac3", marks=pytest.mark.slow),
    ],
)
def test_the_server_decodes_what_the_browser_cannot(page, name, container, codec):
    upload(page, audio := encode(speech(48_000), 48_000, container, codec), name)
    word = transcript(page)["words"][4]
    page.locator(".word").nth(4).click()
    wait_until(page, "played.length")
    expected = soxr.resample(decoded(audio), 48_000, 24_000)[word["start_sample"] // 2 :]
    np.testing.assert_allclose(heard := played(page, 0), expected[: len(heard)], atol=1e-3)
    assert len(heard) == (word["end_sample"] - word["start_sample"]) / 2
    expect(page.locator("#warnings")).to_be_hidden()


def test_the_keyboard_reaches_the_words_and_they_light_up(page):
    page.get_by_role("button", name="try a sample").press("Enter")
    expect(page.locator("#name")).to_be_focused()
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_enabled()
    keys(page, *["Tab"] * 23, "ArrowDown", "ArrowRight")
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
    press(page, "Start again")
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
    expect(page.get_by_text("a.wav has no transcript yet")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    page.unroute_all()
    page.evaluate(
        """() => new MutationObserver(([{ target }]) => (window.step += target.textContent))
          .observe(document.getElementById("work-step"), { childList: true })"""
    )
    press(page, "Start again")
    expect(page.locator("#name")).to_have_text("a.wav")
    assert "Transcribing: 0:04" in page.evaluate("step")


def test_an_error_is_explained_until_the_next_try(page):
    choose(page, b"These are the minutes of the meeting.\n" * 200)
    expect(page.get_by_role("alert")).to_contain_text("not audio or video")
    expect(page.locator("#work")).to_be_hidden()
    upload(page, PATH.read_bytes())
    expect(page.get_by_role("alert")).to_have_count(0)
    assert words(page) == TEXT.split()
    page.locator(".word").first.click()
    expect(page.locator("#detail")).to_contain_text("samples")


@pytest.mark.slow
def test_a_damaged_file_shows_its_warnings(page):
    audio = bytearray(variable_rate_mp3(speech(repeats=3), 16_000))
    audio[20_000:30_000] = bytes(10_000)
    upload(page, bytes(audio), "damaged.mp3")
    [warning] = transcript(page)["warnings"]
    expect(page.locator("#warnings li")).to_contain_text([warning])


@pytest.mark.parametrize("is_steady", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_the_microphone_is_transcribed_and_kept(page, is_steady):
    start_dictating(page, is_steady=is_steady)
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#name")).to_have_text("recording.wav")
    answer, (_, audio) = transcript(page), download(page, "Audio")
    assert "place in time" in answer["text"]
    assert soundfile.info(io.BytesIO(audio)).frames == answer["samples"]
    assert_plays_spans(page, audio, words(page).index("place"))


@pytest.mark.slow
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
        press(tab, "Record")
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
    boxes = [button.bounding_box() for button in tab.locator("button:visible").all()]
    assert min(min(box["width"], box["height"]) for box in boxes) >= 44
    assert {url.split("/")[2] for url in asked} == {f"127.0.0.1:{server.port}"}


def test_only_the_pages_own_files_are_served(server):
    assert "default-src 'none'" in server.client.get("/").headers["content-security-policy"]
    for name in ("edges.json", "..%2Fedges.json", "missing.js"):
        refusal(server.client.get(f"/page/{name}"), 404)
