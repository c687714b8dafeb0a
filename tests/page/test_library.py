"""The list of transcripts: nothing that the user has made is replaced or lost."""

import numpy as np
import pytest
from playwright.sync_api import expect

from support.live import pcm
from support.media import encode, film, noise, sndfile, speech
from support.page import (
    CLIP,
    DIALOGUE,
    FIRST,
    SECOND,
    another_tab,
    choose,
    choose_several,
    download,
    keys,
    listed,
    name_speaker,
    press,
    rows,
    start_dictating,
    transcript,
    type_over,
    upload,
    wait_until,
    wait_until_stored,
    words,
)
from support.servers import running_server, wait_for
from wordspan.audio.sample import TEXT

NOT_AUDIO = b"These are the minutes of the meeting.\n" * 200


def show(page, name):
    listed(page).get_by_text(name, exact=True).last.click()
    expect(page.locator("#name")).to_have_text(name)


def test_each_file_adds_a_transcript_that_can_be_opened_renamed_and_deleted(page):
    upload(page, CLIP)
    type_over(page, 0, "Each")
    edited = transcript(page)
    choose_several(page, {"one.wav": DIALOGUE, "two.wav": CLIP})
    expect(listed(page)).to_have_text(["two.wav", "one.wav", "talk.wav"])
    expect(page.locator("#work")).to_be_hidden()
    page.reload()
    show(page, "talk.wav")
    assert transcript(page) == edited
    press(page, "Rename talk.wav")
    page.get_by_label("New title").fill("<b>Visit")
    keys(page, "Enter")
    expect(page.locator("#name")).to_have_text("<b>Visit")
    press(page, "Delete one.wav")
    press(page, "Delete")
    expect(listed(page)).to_have_text(["two.wav", "<b>Visit"])
    press(page, "Clear")
    press(page, "Remove")
    expect(page.locator("#library")).to_be_hidden()
    assert page.evaluate("import('./page/storage.js').then(({ listed }) => listed())") == []


@pytest.mark.slow
def test_transcribing_again_makes_a_new_one_and_keeps_the_names(page):
    page.get_by_label("Speakers").select_option("2")
    upload(page, DIALOGUE)
    name_speaker(page, 0, "Dr. Lee")
    type_over(page, 0, "Each")
    press(page, "Transcribe again")
    expect(page.locator(".word").first).to_have_text("Every")
    expect(page.locator(".speaker")).to_have_text(["Dr. Lee", "Dr. Lee", "B", "B"])
    listed(page).last.click()
    expect(page.locator(".word").first).to_have_text("Each")


def test_what_the_release_left_in_a_browser_opens_whole(page, server):
    """A corrected file, and a dictation whose tab was closed, under the release's own keys."""
    answer = server.transcribe(CLIP)
    answer["words"][0]["word"], answer["text"] = "Each", TEXT.replace("Every", "Each")
    answer["segments"][0]["text"] = FIRST.replace("Every", "Each")
    del answer["warning_details"]
    page.evaluate(
        """async ([answer, wav, pcm]) => {
          const db = await import("./page/vendor.js");
          const bytes = (list) => Uint8Array.from(list);
          await db.setMany([
            [[1.5, "transcript", 0], answer],
            [[1.5, "blocks", 0], new Blob([bytes(pcm.slice(0, 32000))])],
            [[1.5, "blocks", 8], new Blob([bytes(pcm.slice(32000))])],
            [[2.5, "source", 0], { name: "old.wav", track: "" }],
            [[2.5, "file", 0], new File([bytes(wav)], "old.wav")],
            [[2.5, "transcript", 0], answer],
          ], db.createStore("wordspan", "work"));
        }""",
        [answer, list(CLIP), list(pcm(speech()))],
    )
    page.reload()
    expect(page.locator("#name")).to_have_text("old.wav")
    assert transcript(page) == answer
    page.locator(".word").first.click()
    wait_until(page, "played.length")
    show(page, "recording.wav")
    assert words(page) == answer["text"].split()
    assert download(page, "Audio")[1].endswith(pcm(speech()))


def test_two_tabs_keep_each_others_corrections_and_files(page):
    upload(page, CLIP)
    type_over(page, 0, "Each")
    wait_until_stored(page, "Each")
    other = another_tab(page)
    expect(other.locator(".word").first).to_have_text("Each")
    type_over(other, 7, "Could")
    both = [FIRST.replace("Every", "Each"), SECOND.replace("Can", "Could")]
    expect(page.locator(".segment p")).to_have_text(both)
    upload(other, DIALOGUE, "other.wav")
    expect(listed(page)).to_have_text(["other.wav", "talk.wav"])
    page.reload()
    expect(page.locator(".segment p")).to_have_text(both)


@pytest.mark.slow
def test_two_tabs_that_change_the_same_words_at_once_lose_neither(page):
    upload(page, CLIP)
    other = another_tab(page)
    page.locator(".word").first.focus()
    keys(page, "e")
    page.evaluate("() => { document.querySelector('#transcript textarea').onblur = null; }")
    page.keyboard.insert_text("Each")
    type_over(other, 0, "Any")
    wait_until_stored(other, "Any")
    page.get_by_label("Correction").press("Enter")
    expect(page.locator("#warnings")).to_contain_text("as a copy")
    expect(page.locator(".word").first).to_have_text("Any")
    show(page, "Copy of talk.wav")
    assert words(page)[0] == "Each"


def test_storage_that_is_full_says_so_at_once(page):
    page.evaluate(
        """() => { IDBObjectStore.prototype.put = () => {
          throw new DOMException("Full", "QuotaExceededError");
        }; }"""
    )
    upload(page, CLIP)
    expect(page.locator("#warnings")).to_contain_text("no room to keep this")
    assert transcript(page)["text"] == TEXT


@pytest.mark.slow
def test_a_long_file_outlasts_its_tab_as_a_job_which_is_then_deleted(page, server):
    def jobs():
        return server.client.get("/jobs").json()["data"]

    with server.paused_workers():
        choose(page, sndfile(np.pad(speech(), (0, 125 * 16_000)), kind="FLAC"), "long.flac")
        wait_until(page, "(await (await import('./page/storage.js')).listed())[0]?.run.job")
        other = page.context.new_page()
        page.close()
    wait_for(lambda: [job["status"] for job in jobs()] == ["done"])
    other.goto(str(server.client.base_url))
    expect(other.locator("#transcript")).to_contain_text(FIRST)
    wait_for(lambda: other.wait_for_timeout(20) or not jobs())


@pytest.mark.slow
def test_a_double_click_on_record_opens_one_microphone_and_stop_releases_it(page):
    page.context.grant_permissions(["microphone"])
    page.evaluate(
        """() => {
          const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
          window.tracks = [];
          navigator.mediaDevices.getUserMedia = async (wanted) => {
            const stream = await open(wanted);
            tracks.push(...stream.getTracks());
            return stream;
          };
        }"""
    )
    page.get_by_role("button", name="Record", exact=True).dblclick()
    expect(page.locator("#live-time")).not_to_have_text("0:00")
    press(page, "Stop")
    expect(page.locator("#name")).to_have_text("recording.wav")
    assert page.evaluate("tracks.map((track) => track.readyState)") == ["ended"]


@pytest.mark.slow
def test_a_dictation_shows_its_speakers(page):
    page.get_by_label("Speakers").select_option("auto")
    start_dictating(page)
    expect(page.locator(".live .speaker").first).to_have_text("A")
    press(page, "Stop")
    expect(page.locator("#name")).to_have_text("recording.wav")
    assert {word["speaker"] for word in transcript(page)["words"]} == {"A"}


@pytest.mark.slow
def test_a_correction_is_kept_when_a_cancelled_run_is_started_again(page):
    upload(page, CLIP)
    page.route("**/transcribe", lambda route: None)
    press(page, "Transcribe again")
    press(page, "Cancel")
    page.unroute_all()
    type_over(page, 0, "Each")
    press(page, "Start again")
    expect(page.locator(".word").first).to_have_text("Every")
    listed(page).last.click()
    expect(page.locator(".word").first).to_have_text("Each")


@pytest.mark.slow
def test_transcribing_again_after_a_failure_takes_the_file_that_is_shown(page):
    upload(page, CLIP)
    choose(page, NOT_AUDIO, "bad.wav")
    expect(page.get_by_role("alert")).to_contain_text("not audio or video")
    press(page, "Transcribe again")
    expect(listed(page)).to_have_text(["talk.wav", "bad.wav", "talk.wav"])
    expect(page.locator("#work")).to_be_hidden()
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.slow
def test_a_text_and_a_track_are_not_forced_on_the_next_recording(page):
    page.get_by_label("Align a text").check()
    page.get_by_label("Text to align").fill("Every word has its spot.")
    page.get_by_text("Track and subtitles").click()
    page.get_by_label("Audio track").fill("1")
    upload(page, film([(noise(5, 1e-4), "deu", True), (speech(), "eng", False)]), "film.mkv")
    assert rows(page) == ["Every word has its spot."]
    upload(page, CLIP)
    assert rows(page) == [FIRST, SECOND]
    show(page, "film.mkv")
    expect(page.get_by_label("Text to align")).to_have_value("Every word has its spot.")
    start_dictating(page)
    press(page, "Stop")
    expect(page.locator("#name")).to_have_text("recording.wav")
    expect(page.locator("#work")).to_be_hidden()
    assert "spot." not in words(page)


@pytest.mark.slow
def test_a_pasted_text_stays_if_the_dropped_one_is_declined(page):
    page.get_by_label("Align a text").check()
    page.get_by_label("Text to align").fill("Pasted.")
    choose(page, b"Dropped.", "script.txt")
    press(page, "Cancel")
    expect(page.locator("#text")).to_have_value("Pasted.")


@pytest.mark.slow
def test_a_recording_of_another_length_is_warned_of_and_can_be_replaced(page, server):
    saved = server.client.post("/transcribe", content=CLIP).content
    choose_several(page, {"talk.json": saved, "wrong.wav": DIALOGUE})
    expect(page.locator("#warnings")).to_contain_text("may be the wrong recording")
    with page.expect_file_chooser() as asked:
        press(page, "Choose another recording")
    asked.value.set_files({"name": "right.wav", "mimeType": "", "buffer": CLIP})
    press(page, "Play it with this transcript")
    expect(page.locator("#name")).to_have_text("right.wav")
    expect(page.locator("#play")).to_be_enabled()
    expect(page.locator("#warnings")).to_be_hidden()


@pytest.mark.slow
def test_a_reload_keeps_the_options_and_the_keywords(page):
    page.get_by_label("Keywords").fill("Place, Zanzibar")
    page.get_by_label("Language").select_option(label="English")
    page.reload()
    expect(page.get_by_label("Keywords")).to_have_value("Place, Zanzibar")
    expect(page.get_by_label("Language")).to_have_value("en")
    upload(page, CLIP)
    expect(page.locator("#found button")).to_have_text(["Place× 1", "Zanzibarnot found"])


@pytest.mark.slow
def test_a_server_that_comes_back_with_a_key_asks_for_it_and_goes_on(tab, toy):
    def unlock(page):
        page.get_by_label("API key").fill("secret")
        keys(page, "Enter")

    flags = "--model", toy, "--workers", 1
    with running_server(*flags) as first:
        tab.goto(str(first.client.base_url))
        upload(tab, encode(speech(48_000), 48_000, "aiff", "pcm_s16be"), "talk.aiff")
        expect(tab.locator("#play")).to_be_enabled()
    with running_server(*flags, "--port", first.port, env={"WORDSPAN_API_KEY": "secret"}):
        with tab.expect_download():
            press(tab, "SRT")
            unlock(tab)
        other, held = tab.context.new_page(), []
        other.route("**/audio?track=*", lambda route: held.append(route), times=1)
        with other.expect_request("**/audio?track=*"):
            other.goto(tab.url)
        unlock(other)
        expect(other.locator("#lock")).to_be_hidden()
        held[0].continue_()  # It left without the key, and is refused only now.
        expect(other.locator("#play")).to_be_enabled()


@pytest.mark.slow
def test_a_run_that_dies_with_the_server_stays_in_the_list(tab, toy):
    flags = "--model", toy, "--workers", 1
    with running_server(*flags) as first, first.paused_workers():
        tab.goto(str(first.client.base_url))
        choose(tab, CLIP)
        expect(tab.locator("#work-step")).to_contain_text("Transcribing")
        first.process.kill()
    expect(tab.locator("#entries small")).to_have_text("Failed")
    with running_server(*flags, "--port", first.port):
        tab.reload()
        press(tab, "Start again")
        expect(tab.locator("#name")).to_have_text("talk.wav")
