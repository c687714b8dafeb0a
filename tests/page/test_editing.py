"""Correcting a transcript in the page."""

import io
import json

import av
import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from support.media import film, noise, speech
from support.page import (
    CLIP,
    DIALOGUE,
    FIRST,
    SECOND,
    choose,
    download,
    keys,
    name_speaker,
    press,
    reopen,
    rows,
    start_dictating,
    transcript,
    type_over,
    upload,
    wait_until,
    words,
)
from support.servers import running_server
from support.speech import plain
from wordspan.audio.sample import TEXT

MARKUP = "<img/src=x/onerror=alert(1)>"


def test_a_doubtful_word_is_reached_corrected_and_timed_again_from_the_keyboard(page, server):
    right = server.transcribe(CLIP)
    wrong = json.loads(json.dumps(right))
    merged = {key: right["words"][5][key] for key in ("end", "end_sample")}
    wrong["words"][4:6] = [right["words"][4] | merged | {"word": "placing", "confidence": 0.4}]
    reopen(page, wrong)
    keys(page, "n")
    expect(page.locator(":focus")).to_have_text("placing")
    wait_until(page, "played.length")
    with page.expect_response("**/align") as aligned:
        keys(page, "e")
        page.keyboard.type("place in")
        keys(page, "Enter")
    assert '"text": "its place in time."' in aligned.value.text()
    edited = transcript(page)
    assert edited["text"] == TEXT
    assert edited["words"][:4] == right["words"][:4]
    starts = [[word["start"] for word in answer["words"]] for answer in (edited, right)]
    assert starts[0] == pytest.approx(starts[1], abs=0.05)
    keys(page, "n")
    expect(page.locator("#detail")).to_contain_text("No doubtful words")
    keys(page, "Control+z")
    assert "placing" in words(page)
    keys(page, "Control+Shift+z")
    assert transcript(page) == edited


@pytest.mark.parametrize(
    "text",
    [f"Well, {FIRST}", "Every word has its own place in time. Yes", "word has time.", MARKUP, ""],
)
def test_a_sentence_is_rewritten_and_stays_text(page, text):
    upload(page, CLIP)
    type_over(page, 2, text or " ", whole=True)
    assert rows(page) == [*filter(None, [text]), SECOND]
    said = (edited := transcript(page))["words"]
    assert edited["text"] == f"{text} {SECOND}".strip()
    edges = [word[edge] for word in said for edge in ("start_sample", "end_sample")]
    assert edges == sorted(edges)
    assert page.locator("main img").count() == 0


def test_segments_and_speakers_are_changed_and_every_format_follows(page):
    page.get_by_label("Speakers").select_option("auto")
    upload(page, DIALOGUE)
    page.locator(".word").nth(4).focus()
    keys(page, "s", "ArrowDown", "j")
    assert rows(page)[:2] == ["Every word has its", f"place in time. {SECOND}"]
    assert download(page, "SRT")[1].decode().splitlines()[2] == "A: Every word has its"
    name_speaker(page, 0, "<b>Ana", "Everywhere")
    name_speaker(page, -1, "Cy", "This segment only")
    expect(page.locator(".speaker")).to_have_text(["<b>Ana", "<b>Ana", "B", "Cy"])
    name_speaker(page, -1, "B", "Everywhere")
    assert download(page, "Text")[1].decode() == f"<b>Ana: {TEXT}\n\nB: {TEXT}\n"
    for label in ("VTT", "ASS", "TSV", "TextGrid", "RTTM"):
        assert b"Ana" in download(page, label)[1]
    assert download(page, "Audacity")[0] == "talk.audacity.txt"


def test_the_options_reach_the_server(page):
    page.get_by_label("Numbers in digits").check()
    page.get_by_label("Leave out").check()
    page.get_by_text("Track and subtitles").click()
    page.get_by_label("Audio track").fill("1")
    page.get_by_label("Characters a line").fill("12")
    page.evaluate(
        """() => {
          const { send } = XMLHttpRequest.prototype;
          XMLHttpRequest.prototype.send = function (form) {
            window.sent = Object.fromEntries(form);
            send.call(this, form);
          };
        }"""
    )
    upload(page, film([(noise(5, 1e-4), "deu", True), (speech(), "eng", False)]), "film.mkv")
    assert page.evaluate("[sent.numbers, sent.fillers]") == ["digits", "false"]
    lines = download(page, "SRT")[1].decode().splitlines()
    assert 5 < max(len(line) for line in lines if "-->" not in line) <= 12
    page.locator(".word").nth(4).click()
    wait_until(page, "played[0]?.samples.some((sample) => sample > 0.05)")


def video(late_s):
    file = io.BytesIO()
    with av.open(file, "w", format="webm") as output:
        picture = output.add_stream("libvpx", rate=2, width=64, height=48)
        sound = output.add_stream("libopus", rate=48_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(speech(48_000)[None], "flt", "mono")
        frame.sample_rate, frame.pts = 48_000, late_s * 48_000
        for _ in range(2 * (late_s + 5)):
            output.mux(picture.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8))))
        output.mux([*picture.encode(None), *sound.encode(frame), *sound.encode(None)])
    return file.getvalue()


@pytest.mark.slow
def test_a_video_shows_the_edited_subtitles_on_its_own_clock(page):
    upload(page, video(late_s=4), "talk.webm")
    type_over(page, 7, "Could")
    expect(page.locator("#picture")).to_be_visible()
    wait_until(page, "picture.textTracks[0]?.activeCues?.[0]?.text.startsWith('Could you')")
    assert page.evaluate("picture.currentTime") == pytest.approx(6.8, abs=0.15)


def test_a_saved_transcript_opens_alone_and_takes_its_recording_later(page, server):
    upload(page, json.dumps(answer := server.transcribe(CLIP)).encode(), "talk.json")
    expect(page.locator("#warnings")).to_contain_text("Drop it here")
    choose(page, CLIP)
    press(page, "Play it with this transcript")
    expect(page.locator("#play")).to_be_enabled()
    assert transcript(page) == answer


@pytest.mark.slow
def test_a_dictation_outlasts_a_reload_in_its_middle(page):
    start_dictating(page)
    wait_until(page, "document.getElementById('live-time').textContent >= '0:05'")
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.locator("#warnings")).to_contain_text("closed while it was recording")
    assert "place" in plain(" ".join(words(page)))
    assert len(download(page, "Audio")[1]) > 3 * 2 * 16_000


@pytest.mark.slow
def test_a_dictation_can_be_kept_while_the_server_stalls(page, server):
    start_dictating(page)
    with server.paused():
        press(page, "Stop")
        expect(page.locator("#live")).to_contain_text("Waiting for the last words")
        press(page, "Keep what is here")
        expect(page.locator("#warnings")).to_contain_text("The recording is kept")
    assert "place" in plain(" ".join(words(page)))


def test_a_blocked_microphone_leaves_a_transcription_running(page, server):
    with server.paused_workers():
        choose(page, CLIP)
        press(page, "Record")
        expect(page.get_by_role("alert")).to_contain_text("microphone is blocked")
    expect(page.locator("#transcript")).to_contain_text(FIRST)


@pytest.mark.slow
def test_the_header_follows_the_server_and_its_error_clears(tab, toy):
    flags = "--model", toy, "--workers", 1
    with running_server(*flags) as first:
        tab.goto(str(first.client.base_url))
        expect(tab.locator("#server")).to_have_text("Ready")
    expect(tab.locator("#server")).to_have_text("Not connected")
    choose(tab, CLIP)
    expect(tab.get_by_role("alert")).to_contain_text("can't be reached")
    with running_server(*flags, "--port", first.port):
        expect(tab.locator("#server")).to_have_text("Ready")
        expect(tab.get_by_role("alert")).to_have_count(0)


def test_subtitles_that_are_dropped_on_a_result_are_offered_for_alignment(page):
    upload(page, CLIP)
    choose(page, f"1\n00:01:00,000 --> 00:01:02,000\n<i>{TEXT}</i>\n".encode(), "old.srt")
    expect(page.get_by_role("dialog")).to_contain_text("Align old.srt with talk.wav?")
    assert words(page) == TEXT.split()
    with page.expect_response("**/align") as aligned:
        page.get_by_role("dialog").get_by_role("button", name="Align").click()
    aligned.value.finished()
    expect(page.locator("#work")).to_be_hidden()
    _, timing, text = download(page, "SRT")[1].decode().splitlines()
    assert (timing[:10], text) == ("00:00:00,2", f"<i>{TEXT}</i>")


def test_a_mixed_text_keeps_its_spaces_and_its_emoji(page):
    text = "Every word 言葉 has its place in time. 🎉 Can you hear where it begins?"
    page.get_by_label("Align a text").check()
    page.get_by_label("Text to align").fill(text)
    upload(page, CLIP)
    assert " ".join(rows(page)) == text
    cues = download(page, "SRT")[1].decode().strip().split("\n\n")
    assert [" ".join(cue.splitlines()[2:]) for cue in cues] == [text[: -len(SECOND) - 1], SECOND]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious(page, server, scheme):
    def serious():
        found = Axe().run(page).response["violations"]
        return [
            (v["id"], v["nodes"][0]["html"])
            for v in found
            if v["impact"] in ("serious", "critical")
        ]

    page.emulate_media(color_scheme=scheme)
    page.get_by_text("Track and subtitles").click()
    assert serious() == []
    answer = server.transcribe(CLIP, speakers=1)
    for word, confidence in zip(answer["words"], (0, 0.5, 0.8), strict=False):
        word["confidence"] = confidence
    answer["words"][5]["word"] = MARKUP
    reopen(page, answer)
    assert (words(page)[5], page.locator("main img").count()) == (MARKUP, 0)
    for key in ("e", "Escape", "v"):
        keys(page, key)
        assert serious() == []


@pytest.mark.slow
def test_an_edit_in_an_hour_long_transcript_touches_only_its_own_row(page):
    texts = TEXT.split() * 800
    said = [
        {"word": text, "start": i * 0.35, "end": i * 0.35 + 0.3, "speaker": "ABC"[i // 26 % 3]}
        for i, text in enumerate(texts)
    ]
    upload(page, json.dumps({"words": said}).encode(), "hour.json")
    page.evaluate("() => { window.before = new Set(document.querySelectorAll('.segment')); }")
    type_over(page, 9000, "Typed")
    fresh = "[...document.querySelectorAll('.segment')].filter((row) => !before.has(row)).length"
    assert (page.evaluate(fresh), page.evaluate("before.size")) == (1, 1600)
