"""`wordspan.load()`, on the real default model."""

import asyncio
import io
import os
import threading
from dataclasses import asdict

import numpy as np
import pytest

import wordspan
from support.invariants import check_invariants
from support.media import noise, sndfile, speech
from support.speech import plain, speech_set, word_errors
from wordspan.audio.sample import PATH, TEXT
from wordspan.pipeline.transcript_sink import TranscriptSink


@pytest.fixture(scope="module")
def expected(transcriber):
    return transcriber.transcribe(PATH)


def test_the_built_in_clip(expected):
    assert (expected.text, expected.language, expected.model) == (TEXT, "en", "granite-5-ctc")
    assert [segment.text[-1] for segment in expected.segments] == [".", "?"]
    check_invariants(expected.to_dict())


def test_words_hold_the_sound_and_the_pauses_belong_to_none(expected):
    in_a_word = np.zeros(expected.samples, bool)
    for word in expected.words:
        in_a_word[word.start_sample : word.end_sample] = True
    energy = speech() ** 2
    assert energy[in_a_word].sum() > 0.9 * energy.sum()
    assert expected.segments[1].start - expected.segments[0].end > 0.25


def test_every_kind_of_source_gives_the_same_transcript(transcriber, expected):
    data, pcm = PATH.read_bytes(), np.rint(speech() * 32768).astype(np.int16)
    midway = io.BytesIO(b"skip" + data)
    midway.seek(4)
    for source in (str(PATH), data, io.BytesIO(data), midway):
        assert transcriber.transcribe(source) == expected
    for array in (speech().astype(np.float64), pcm, np.stack([pcm, pcm]), np.stack([pcm, pcm], 1)):
        assert transcriber.transcribe(array, sample_rate=16_000) == expected


def test_it_works_inside_a_running_event_loop(transcriber, expected):
    async def cell():
        return transcriber.transcribe(PATH)

    assert asyncio.run(cell()) == expected


def test_progress_runs_in_the_callers_thread_and_may_abort(transcriber, expected):
    def abort(*_):
        raise KeyboardInterrupt(threading.current_thread())

    with pytest.raises(KeyboardInterrupt) as aborted:
        transcriber.transcribe(PATH, progress=abort)
    assert aborted.value.args == (threading.current_thread(),)
    assert transcriber.transcribe(PATH) == expected


def test_the_public_names_and_fields_stay(expected):
    names = (
        "AudioError ModelError OptionError Segment Transcriber Transcript Word WordspanError load"
    )
    assert all(name in wordspan.__all__ and hasattr(wordspan, name) for name in names.split())
    word = expected.words[0]
    fields = "word start_sample end_sample start end confidence channel speaker speaker_confidence"
    assert " ".join(asdict(word)) == fields
    assert wordspan.Word(**expected.to_dict()["words"][0]) == word


def test_a_pipe_is_a_file_too(transcriber, expected):
    def write():
        with open(writing, "wb") as pipe:
            pipe.write(PATH.read_bytes())

    reading, writing = os.pipe()
    threading.Thread(target=write).start()
    with open(reading, "rb") as pipe:
        assert transcriber.transcribe(pipe) == expected


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100, 48_000])
def test_spans_name_the_same_moments_at_any_rate(transcriber, expected, rate):
    transcript = transcriber.transcribe(sndfile(speech(rate), rate))
    assert (transcript.sample_rate, transcript.samples) == (rate, len(speech(rate)))
    assert plain(transcript.text) == plain(TEXT)
    ours, theirs = (
        np.array([(w.start_sample, w.end_sample) for w in t.words]) / t.sample_rate
        for t in (transcript, expected)
    )
    assert np.abs(ours - theirs).mean() < 0.02
    assert np.abs(ours - theirs).max() < 0.125  # 8 kHz loses the hiss of an "s".


def test_frame_spans_lie_on_the_encoders_frames(transcriber):
    transcript = transcriber.transcribe(speech(44_100), sample_rate=44_100, spans="frames")
    assert transcript.text == TEXT
    assert {s % 3528 for w in transcript.words for s in (w.start_sample, w.end_sample)} == {0}


def test_long_audio_keeps_every_word_and_the_clock(transcriber, expected):
    reports, repeats = [], 14
    transcript = transcriber.transcribe(
        speech(22_050, repeats), sample_rate=22_050, progress=lambda *s: reports.append(s)
    )
    assert plain(transcript.text) == plain(TEXT) * repeats
    starts = np.array([word.start for word in transcript.words]).reshape(repeats, -1)
    starts -= np.arange(repeats)[:, None] * expected.duration
    assert np.abs(starts - [word.start for word in expected.words]).mean(axis=1).max() < 0.06
    assert len(reports) == 3
    assert reports[-1] == pytest.approx((transcript.duration,) * 2, abs=0.001)
    check_invariants(transcript.to_dict())


def test_split_channels_are_transcribed_apart(transcriber):
    later = np.concatenate([noise(1, 1e-4), speech()])
    earlier = np.concatenate([speech(), noise(1, 1e-4)])
    transcript = transcriber.transcribe(sndfile(np.stack([later, earlier], 1)), channels="split")
    assert [segment.channel for segment in transcript.segments] == [1, 0, 1, 0]
    for channel in (0, 1):
        text = " ".join(word.word for word in transcript.words if word.channel == channel)
        assert plain(text) == plain(TEXT)
    check_invariants(transcript.to_dict())


@pytest.mark.parametrize(
    "samples",
    [np.zeros(160_000), noise(5, 0.01), *(noise(n / 16_000, 0.01) for n in (1, 16, 300, 1281))],
    ids=lambda samples: f"{len(samples)} samples",
)
def test_no_speech_gives_an_empty_transcript(transcriber, samples):
    transcript = transcriber.transcribe(sndfile(samples))
    assert (transcript.text, transcript.words, transcript.segments) == ("", (), ())
    assert (transcript.language, transcript.samples) == (None, len(samples))


@pytest.mark.parametrize(
    ("audio", "options", "error", "cause"),
    [
        ("missing.wav", {}, wordspan.AudioError, "No such file"),
        (speech(), {}, wordspan.OptionError, "needs sample_rate"),
        (np.zeros(0), {"sample_rate": 8000}, wordspan.AudioError, "empty"),
        (np.zeros((2, 2, 2)), {"sample_rate": 8000}, wordspan.AudioError, "shape"),
        (PATH, {"sample_rate": 8000}, wordspan.OptionError, "only for arrays"),
        (PATH, {"language": "ru"}, wordspan.OptionError, "it has en, fr"),
        (PATH, {"spans": "exact"}, wordspan.OptionError, "refined or frames"),
        ([0.0, 0.1], {}, wordspan.OptionError, "needs sample_rate"),
        ({0.0, 0.1}, {}, TypeError, "not set"),
    ],
)
def test_a_wrong_call_names_its_cause(transcriber, audio, options, error, cause):
    with pytest.raises(error, match=cause):
        transcriber.transcribe(audio, **options)


@pytest.mark.parametrize(
    "argument", [{"model": "whisper"}, {"precision": "int4"}, {"runtime": "cuda"}, {"threads": 0}]
)
def test_a_wrong_load_names_its_argument(argument):
    with pytest.raises(wordspan.OptionError) as refusal:
        wordspan.load(**argument)
    assert [refusal.value.option] == list(argument)


@pytest.mark.slow
def test_ordinary_files_from_the_wild(transcriber):
    errors = words = 0
    for row in speech_set("wild"):
        transcript = transcriber.transcribe(row["audio"])
        check_invariants(transcript.to_dict())
        is_doubtful = row["language"] == "zh"  # Which Granite lacks.
        assert (transcript.sample_rate, bool(transcript.warnings)) == (
            row["sample_rate"],
            is_doubtful,
        )
        assert transcript.duration == pytest.approx(row["duration"], abs=0.002)
        if "text" in row:
            errors += word_errors(row["text"], transcript.text)
            words += len(plain(row["text"]))
    assert errors <= 0.02 * words


def test_a_part_is_on_the_whole_recordings_clock(transcriber):
    audio = {"audio": speech(44_100, repeats=3), "sample_rate": 44_100}
    whole, part = (
        transcriber.transcribe(**audio),
        transcriber.transcribe(**audio, start_s=7.53, end_s=10),
    )
    expected = [word for word in whole.words if 7.53 < word.start < 10]
    assert (part.text, part.samples) == ("Can you hear where it begins?", whole.samples)
    assert [w.start for w in part.words] == pytest.approx([w.start for w in expected], abs=0.06)
    aligned = transcriber.align(**audio, text=f"Unsaid {part.text}", start_s=7.53, end_s=10)
    assert aligned.words[0].start >= 7.53
    # Other audio around a word may move its token by a frame. A wrong clock would move them all.
    errors_s = np.abs([a.end - b.end for a, b in zip(aligned.words[1:], expected, strict=True)])
    assert (errors_s.mean() < 0.03, errors_s.max() < 0.085) == (True, True)
    for wrong, cause in [
        ({"start_s": 20}, "past the audio's end"),
        ({"end_s": 0}, "after start_s"),
    ]:
        with pytest.raises(wordspan.OptionError, match=cause):
            transcriber.transcribe(**audio, **wrong)


def test_segments_come_as_they_finish_and_are_the_transcripts(transcriber, monkeypatch):
    def add(sink, window, hypothesis, add=TranscriptSink.add):
        taken.append(window)
        return add(sink, window, hypothesis)

    audio, taken = {"audio": speech(22_050, repeats=7), "sample_rate": 22_050}, []
    whole = transcriber.transcribe(**audio)
    monkeypatch.setattr(TranscriptSink, "add", add)
    segments = transcriber.segments(**audio)
    first = next(segments)
    assert len(taken) == 1
    assert (first, *segments) == whole.segments
    assert first.words == whole.words[:7]
    assert wordspan.Transcript.from_dict(whole.to_dict()) == whole


def test_a_list_of_samples_is_audio_and_a_closed_transcriber_says_so(toy):
    with wordspan.load(toy) as transcriber:
        pcm, options = (speech() * 32767).astype(np.int16), {"sample_rate": 16_000}
        assert transcriber.transcribe(pcm.tolist(), **options) == transcriber.transcribe(
            pcm, **options
        )
        with pytest.raises(wordspan.AudioError, match="16-bit integers"):
            transcriber.transcribe([1 << 20], **options)
    with pytest.raises(wordspan.WordspanError, match="has been closed"):
        transcriber.transcribe(PATH)
