import io
import json
import random
from collections import Counter

import av
import numpy as np
import pytest
import soundfile
from rapidfuzz.distance import LCSseq

import wordspan
from support.servers import refusal
from support.speech import speech_set
from support.transcripts import typed
from wordspan.audio.sample import PATH
from wordspan.editing.matching import FILLER, spelling

RATE = 44_100
SAID = typed("A: Ask Ana Ruiz about it")
HIDDEN = wordspan.edit(SAID, hide="Ana Ruiz")


def recording(path, subtype="PCM_16", seconds=SAID.duration):
    noise = np.random.default_rng(0).uniform(-1, 1, (round(seconds * RATE), 2))
    with soundfile.SoundFile(path, "w", RATE, 2, subtype) as file:
        file.title = "Ana Ruiz"
        file.write(noise)
    return path


@pytest.mark.parametrize(
    ("subtype", "suffix"),
    [("PCM_16", "flac"), ("PCM_24", "flac"), *((s, "wav") for s in ("PCM_16", "PCM_32", "FLOAT"))],
)
def test_the_span_is_silent_on_every_channel_and_no_other_sample_changes(tmp_path, subtype, suffix):
    source, out = recording(tmp_path / "in.wav", subtype), tmp_path / f"out.{suffix}"
    wordspan.silence(HIDDEN, source, out)
    (before, _), (after, rate) = soundfile.read(source), soundfile.read(out)
    assert (rate, after.shape) == (RATE, before.shape)
    assert not after[round(0.36 * RATE) : round(1.14 * RATE)].any()
    for kept in slice(round(0.3 * RATE)), slice(round(1.2 * RATE), None):
        assert np.array_equal(after[kept], before[kept])
    assert b"Ruiz" in source.read_bytes()
    assert b"Ruiz" not in out.read_bytes()


@pytest.mark.parametrize("suffix", ["mp3", "m4a"])
def test_a_lossy_format_keeps_the_rate_and_the_length(tmp_path, suffix):
    wordspan.silence(HIDDEN, recording(tmp_path / "in.wav"), out := tmp_path / f"out.{suffix}")
    with av.open(str(out)) as file:
        frames = list(file.decode(audio=0))
    samples = np.hstack([frame.to_ndarray() for frame in frames])
    assert frames[0].sample_rate == RATE
    assert samples.shape[1] / RATE == pytest.approx(SAID.duration, abs=0.03)
    assert abs(samples[:, round(0.4 * RATE) : round(1.1 * RATE)]).max() < 0.01


@pytest.mark.parametrize("seconds", [1.5, 3.0])
def test_a_recording_of_another_length_is_refused_and_nothing_is_written(tmp_path, seconds):
    source = recording(tmp_path / "in.wav", seconds=seconds)
    with pytest.raises(wordspan.AudioError, match="not the transcript's recording"):
        wordspan.silence(HIDDEN, source, tmp_path / "out.wav")
    assert list(tmp_path.iterdir()) == [source]


def test_the_routes_hide_a_word_in_the_text_and_in_the_sound(server):
    answer = server.transcribe(PATH.read_bytes())
    query = {"format": "md", "hide": ["place", "absent"]}
    document = server.client.post("/subtitles", json=answer, params=query)
    assert "has its [hidden] in time" in document.text
    assert document.headers["x-wordspan-hidden"] == "[1,0]"
    form = {"transcript": json.dumps(answer), "hide": "place"}
    sound = server.client.post("/silence", data=form, files={"file": PATH.read_bytes()})
    assert soundfile.info(io.BytesIO(sound.content)).frames == answer["samples"]
    assert "place" not in server.transcribe(sound.content)["text"]
    other = server.client.post("/silence", data=form, files={"file": PATH.read_bytes()[:50_000]})
    assert "not the transcript's recording" in refusal(other, 400)["message"]


@pytest.mark.slow
def test_hardly_a_hidden_word_of_an_interview_is_heard_again(
    transcriber, parakeet_transcriber, tmp_path
):
    """25 seeded words of each, by Granite's spans. `-s` shows the figures."""
    rng, models = random.Random(0), (transcriber, parakeet_transcriber)
    heard_again, kept, others = [[], []], 0, 0
    for row in speech_set("interviews"):
        before = transcriber.transcribe(row["audio"])
        counts = Counter(spellings(before.words))
        names = rng.sample([word for word, n in counts.items() if n == 1 and len(word) > 3], 25)
        edited = wordspan.edit(before, hide=names)
        wordspan.silence(edited, row["audio"], tmp_path / "out.wav")
        answers = [model.transcribe(tmp_path / "out.wav").words for model in models]
        for said in (word for word in before.words if spelling(word.word) in names):
            for found, after in zip(heard_again, answers, strict=True):
                near = [w for w in after if w.start < said.end + 0.5 and w.end > said.start - 0.5]
                found += [w.word for w in near if spelling(w.word) == spelling(said.word)]
        rest = spellings(word for word in edited.words if word.word != "[hidden]")
        kept, others = kept + LCSseq.similarity(rest, spellings(answers[0])), others + len(rest)
    print(f"Heard again: {heard_again}. Unchanged: {kept / others:.2%} of {others}.")
    assert max(map(len, heard_again)) <= 3
    assert kept >= 0.97 * others


def spellings(words):
    """Without fillers."""
    spelled = (spelling(word.word) for word in words)
    return [letters for letters in spelled if not FILLER.fullmatch(letters)]
