"""What the page's tools do to words, times, speakers and downloads."""

import io
import re

import docx
import pytest
import soundfile
from playwright.sync_api import expect

from support.page import (
    CLIP,
    DIALOGUE,
    FIRST,
    SECOND,
    download,
    keys,
    listed,
    name_speaker,
    press,
    reopen,
    rows,
    transcript,
    type_over,
    upload,
    wait_until,
    words,
)
from wordspan.audio.sample import TEXT


def cues(page):
    blocks = download(page, "SRT")[1].decode().strip().split("\n\n")
    return [" ".join(block.splitlines()[2:]) for block in blocks]


def test_a_phrase_is_found_and_replaced_everywhere_in_one_step(page):
    upload(page, DIALOGUE)
    keys(page, "f")
    page.keyboard.type("IN TIME")
    expect(page.locator("#tally")).to_have_text("2 found")
    page.get_by_label("Replace with").fill("on stage")
    press(page, "Replace all")
    assert rows(page)[::2] == ["Every word has its place on stage."] * 2
    press(page, "Undo")
    assert rows(page)[::2] == [FIRST] * 2


def test_a_hidden_word_is_in_no_download_and_not_in_the_sound(page):
    upload(page, CLIP, "my place.wav")
    span = transcript(page)["words"][4]
    page.locator(".word").nth(4).focus()
    keys(page, "h")
    press(page, "Everywhere")
    expect(page.locator("#name")).to_have_text("my [hidden].wav")
    texts = [
        block.text for block in docx.Document(io.BytesIO(download(page, "Word")[1])).paragraphs
    ]
    assert texts[::2] == ["my [hidden].wav", f"[00:00:00] {TEXT.replace('place', '[hidden]')}"]
    assert not any(b"place" in download(page, label)[1] for label in ("Markdown", "JSON", "SRT"))
    samples, _ = soundfile.read(io.BytesIO(download(page, "Audio without hidden words")[1]))
    assert samples.any()
    assert not samples[span["start_sample"] : span["end_sample"]].any()


@pytest.mark.slow
def test_an_unsure_speaker_is_a_doubt_and_a_warning_leads_to_its_place(page, server):
    answer = server.transcribe(CLIP, speakers=1)
    for index, word in enumerate(answer["words"]):
        word |= {"confidence": 1, "speaker_confidence": 0.4 if index == 2 else 1}
    answer["warnings"] = ["Some speech gave no words."]
    answer["warning_details"] = [{"code": "missed_speech", "start": 2.9, "end": 3.5}]
    reopen(page, answer)
    keys(page, "n")
    expect(page.locator("#detail")).to_contain_text(re.compile("^has .* the speaker is unsure"))
    press(page, "Go there")
    wait_until(page, "lit.includes('hear')")


@pytest.mark.slow
def test_a_long_phrase_that_is_typed_back_is_timed_where_it_is_said(page):
    upload(page, CLIP)
    right = transcript(page)["words"]
    type_over(page, 0, "Every", whole=True)
    with page.expect_response("**/align"):
        type_over(page, 0, FIRST, whole=True)
    starts = [[word["start"] for word in said] for said in (transcript(page)["words"], right)]
    assert starts[0] == pytest.approx(starts[1], abs=0.1)


@pytest.mark.slow
def test_the_time_that_is_shown_follows_the_words(page):
    upload(page, CLIP)
    type_over(page, 7, "begins?", whole=True)
    expect(page.locator(".stamp").last).to_have_text("0:03")
    type_over(page, 7, SECOND, whole=True)
    expect(page.locator(".stamp").last).to_have_text("0:02")


@pytest.mark.slow
def test_changing_two_words_at_once_leaves_the_doubts_between_them(page, server):
    answer = server.transcribe(CLIP)
    answer["words"][2]["confidence"] = 0.4
    reopen(page, answer)
    type_over(page, 0, "Each word has its space in time.", whole=True)
    assert [word["confidence"] for word in transcript(page)["words"][:5:2]] == [1, 0.4, 1]


def test_joins_and_splits_reach_subtitles_and_textgrid(page):
    upload(page, CLIP)
    page.locator(".word").nth(7).focus()
    keys(page, "j")
    assert cues(page) == [TEXT]
    assert f'"{TEXT}"' in download(page, "TextGrid")[1].decode()
    page.locator(".word").nth(3).focus()
    keys(page, "s")
    assert cues(page)[0] == "Every word has"
    assert '"Every word has"' in download(page, "TextGrid")[1].decode()


@pytest.mark.slow
def test_splits_joins_and_names_reach_the_downloads_of_aligned_subtitles(page):
    page.get_by_label("Align a text").check()
    timed = "{}\n00:01:0{},000 --> 00:01:0{},500\n{}\n\n".format
    page.get_by_label("Text to align").fill(timed(1, 1, 1, FIRST) + timed(2, 2, 2, SECOND))
    upload(page, CLIP)
    page.locator(".word").nth(3).focus()
    keys(page, "s", "ArrowDown", "j")
    assert cues(page) == ["Every word has", f"its place in time. {SECOND}"]
    name_speaker(page, 0, "Ana", "This segment only")
    assert cues(page)[0] == "Ana: Every word has"


@pytest.mark.slow
def test_a_name_in_another_case_is_the_same_speaker_and_a_long_one_is_shown_whole(page):
    page.get_by_label("Speakers").select_option("2")
    upload(page, DIALOGUE)
    name_speaker(page, 0, name := "Interviewer Dr. Lee")
    name_speaker(page, -1, name.lower(), "This segment only")
    expect(page.locator(".speaker")).to_have_text([name, name, "B", name])
    assert page.locator(".speaker").first.evaluate("it => it.scrollWidth <= it.clientWidth")


@pytest.mark.slow
def test_a_download_has_the_edit_that_is_open_and_does_not_wait_for_ever(page):
    upload(page, CLIP)
    page.route("**/align", lambda route: None)
    page.locator(".word").first.focus()
    keys(page, "e")
    page.keyboard.type("Each and every")
    with page.expect_download() as saving:
        press(page, "Text")
        expect(page.locator("#downloads [aria-busy]")).to_have_text("Text")
    assert saving.value.path().read_text().startswith("Each and every word")


@pytest.mark.slow
def test_nothing_is_redrawn_until_the_first_sound_has_been_decoded(page):
    """Drawing would take the decoder's time, on a busy machine."""
    upload(page, CLIP)
    expect(page.locator("#play")).to_be_enabled()
    page.evaluate(
        """async () => {
          const { resume } = AudioContext.prototype;
          const { requestAnimationFrame: request } = window;
          const frames = async (count) => { while (count--) await new Promise(request); };
          window.requestAnimationFrame = (draw) => (window.asked++, request(draw));
          AudioContext.prototype.resume = async function () {
            window.asked = 0;
            await frames(30);
            window.askedBeforeSound = asked;
            return resume.call(this);
          };
        }"""
    )
    press(page, "Play")
    wait_until(page, "lit.length")
    assert page.evaluate("askedBeforeSound") <= 2


@pytest.mark.slow
def test_a_bad_subtitle_option_is_explained_by_its_field_and_stops_only_subtitles(page):
    upload(page, CLIP)
    page.get_by_text("Track and subtitles").click()
    (field := page.get_by_label("Characters a line")).fill("3")
    field.press("Enter")
    expect(field).to_have_accessible_description("Give a number from 5 to 200.")
    assert download(page, "Text")[1].decode() == f"{TEXT}\n"
    press(page, "SRT")
    expect(field).to_be_focused()
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(listed(page)).to_have_count(1)
    press(page, "Transcribe again")
    expect(listed(page)).to_have_count(2)
    field.fill("30")
    assert cues(page)


@pytest.mark.slow
def test_every_tool_can_be_seen_on_a_phone_and_an_edit_has_its_buttons(tab, server):
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(str(server.client.base_url))
    upload(tab, CLIP)
    tools = tab.locator("#tools button")
    expect(tools).to_contain_text(["Previous doubt", "Speaker", "Undo", "Redo"])
    for box in (tool.bounding_box() for tool in tools.all()):
        assert 0 <= box["x"] <= 390 - box["width"]
    for button, first in ("Cancel", "Every"), ("Save", "Each"):
        press(tab, "Edit")
        tab.keyboard.insert_text("Each")
        press(tab, button)
        assert words(tab)[0] == first
