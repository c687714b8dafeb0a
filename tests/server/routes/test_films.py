"""A film with two tracks that begin after the picture, in every interface."""

import pytest

from support.media import film, noise, speech
from support.servers import refusal, run_cli
from wordspan.audio.sample import TEXT

FILM = film([(noise(5, 1e-4), "deu", True), (speech(), "eng", False)], late_s=60)
FIRST_CUE = "1\n00:01:00,2"


def test_the_answer_has_the_offset_and_its_subtitles_add_it(server):
    answer = server.transcribe(FILM, track="en")
    assert (answer["text"], answer["offset"], answer["warnings"]) == (TEXT, 60, [])
    assert answer["words"][0]["start"] < 1
    assert server.client.post("/subtitles", json=answer).text.startswith(FIRST_CUE)


def test_openais_route_and_alignment_take_a_track(server):
    def post(path, **form):
        return server.client.post(path, data=form | {"track": 1}, files={"file": FILM})

    assert post("/v1/audio/transcriptions", response_format="srt").text.startswith(FIRST_CUE)
    aligned = post("/align", text=TEXT).json()
    assert aligned["offset"] == 60
    assert min(word["confidence"] for word in aligned["words"]) > 0.9


@pytest.mark.parametrize("track", ["2", "fr", "-1"])
def test_a_track_that_is_not_there_is_refused(server, track):
    reply = server.client.post("/transcribe", content=FILM, params={"track": track})
    assert refusal(reply, 400)["param"] == "track"


def test_the_command_takes_a_track():
    done = run_cli("transcribe", "-", "--track", "eng", "--format", "srt", stdin=FILM)
    assert done.stdout.startswith(FIRST_CUE)
