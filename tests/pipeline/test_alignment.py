"""Aligning a known text, with Granite's real weights."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wordspan
from support.checkpoints import digits
from support.invariants import check_invariants
from support.media import music, speech
from support.models import PARAKEET
from support.recordings import RATE, boundary_ms, joined
from support.servers import run_cli
from support.speech import speech_set
from support.tokens import Replay
from wordspan import OptionError
from wordspan.audio.reader import AudioInfo
from wordspan.audio.sample import PATH, TEXT
from wordspan.audio.windows import Window
from wordspan.options import Options
from wordspan.pipeline.executor import run_sync
from wordspan.pipeline.runner import Runner

FIRST, SECOND = TEXT.replace(". ", ".|").split("|")
UNREAD = "Nobody ever read this long sentence about the weather."


def times(words):
    return np.array([(word.start, word.end) for word in words])


@pytest.fixture(scope="module")
def clean(transcriber):
    return transcriber.align(PATH, TEXT)


@pytest.fixture(scope="module")
def align(transcriber):
    """Aligns a text with the built-in clip, which is encoded only once."""
    model, window = transcriber._model, Window(0, speech())
    [full] = model.recognize([window], Options(), range(model.spec.decode.vocab))

    class Encoded(Replay):
        async def map(self, batches, priority):
            async for batch in batches:
                yield window, replace(full, log_probs=full.log_probs[:, batch.task.classes])

    def aligned(text, spans="refined"):
        replay = Encoded([window], AudioInfo(RATE, window.end))
        runner = Runner(replay, model.bundle, Options(spans=spans))
        answer = run_sync(runner.align(replay, text)).to_transcript()
        check_invariants(answer.to_dict(), refined=spans == "refined")
        return answer

    return aligned


def test_a_true_text_gets_the_transcripts_times(transcriber, clean):
    transcript = transcriber.transcribe(PATH)
    assert (clean.text, clean.language, clean.warnings) == (TEXT, "en", ())
    assert times(clean.words) == pytest.approx(times(transcript.words), abs=0.02)
    assert min(word.confidence for word in clean.words) > 0.8


def test_spans_count_the_recordings_own_samples(transcriber, clean):
    answer = transcriber.align(speech(44_100), TEXT, sample_rate=44_100)
    check_invariants(answer.to_dict())
    assert times(answer.words) == pytest.approx(times(clean.words), abs=0.03)


def test_layout_changes_nothing(align, clean):
    assert align(f"\ufeff{FIRST}\r\n\r\n\t{SECOND} \r\n") == clean


def test_words_come_back_as_typed_and_odd_ones_move_no_other(align, clean):
    text = "«EVERY wórd» — has it's plåce 🙂 in *time*… Can Ю hear where it begins?!"
    words = align(text).words
    assert [word.word for word in words] == text.split()
    spoken = [word for word in words if word.word not in "—🙂"]
    assert times(spoken) == pytest.approx(times(clean.words), abs=0.06)


def test_only_a_language_without_spaces_is_split_into_characters(align):
    text = f"{FIRST} 東京 {SECOND}"
    assert [word.word for word in align(text).words] == text.split()
    assert [word.word for word in align("東京へ行きます。").words] == [*"東京へ行きま", "す。"]


@pytest.mark.parametrize("place", range(3))
def test_an_unread_sentence_is_unsure_and_moves_no_other(align, clean, place):
    parts = [FIRST, SECOND]
    answer = align(" ".join([*parts[:place], UNREAD, *parts[place:]]))
    sure = [word for word in answer.words if word.confidence > 0.01]
    assert [word.word for word in sure] == TEXT.split()
    assert times(sure) == pytest.approx(times(clean.words), abs=0.002)
    assert "9 words of the text were not heard: Nobody ever" in answer.warnings[0]


def test_speech_that_is_not_in_the_text_is_passed_over(align, clean):
    assert align(SECOND).words == clean.words[-len(SECOND.split()) :]
    assert align(FIRST).words == clean.words[: len(FIRST.split())]


@settings(max_examples=25)
@given(
    st.lists(
        st.sampled_from(TEXT.split())
        | st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=4),
        max_size=14,
    ),
    st.sampled_from(["refined", "frames"]),
)
def test_any_text_keeps_its_characters_and_the_invariants(align, words, spans):
    text = " ".join(["in", *words])
    assert align(text, spans).text.split() == text.replace("\ufeff", "").split()


def test_numerals_are_timed_and_trusted_like_their_names(transcriber):
    row = max(speech_set("digits-short"), key=lambda row: len(row["words"]))
    names = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    text = " ".join(str(names.index(name)) for name in row["text"].split())
    words = transcriber.align(row["audio"], text, language="en").words
    assert boundary_ms(words, joined([row])[1]) < 100
    assert min(word.confidence for word in words) > 0.1


def test_windows_that_overlap_lose_no_word(transcriber, clean):
    samples = speech(repeats=7)
    samples += music(len(samples), samples.std() / 4)
    answer = transcriber.align(samples, f"{TEXT} " * 7, sample_rate=RATE)
    expected = np.vstack([times(clean.words) + clean.duration * n for n in range(7)])
    assert times(answer.words) == pytest.approx(expected, abs=0.25)
    assert min(word.confidence for word in answer.words) > 0.3


def test_silence_leaves_every_word_unsure_and_says_so(transcriber):
    answer = transcriber.align(np.zeros(RATE * 3, np.float32), "Hello there.", sample_rate=RATE)
    check_invariants(answer.to_dict())
    assert [word.confidence for word in answer.words] == [0, 0]
    assert "not heard" in answer.warnings[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\ufeff \r\n", "is empty"),
        ("… —", "no letters"),
        ("a\0b\0", "UTF-8"),
        (f"{TEXT} " * 20, "too long for the audio: 260 words"),
        ("a " + "- " * 5000, "too long for the audio"),
        ("word " * 200_001, "more than 1000000 characters"),
    ],
    ids=lambda value: repr(value[:12]),
)
def test_a_text_that_can_not_be_aligned_is_refused_with_the_cause(align, text, cause):
    with pytest.raises(OptionError, match=cause) as refusal:
        align(text)
    assert refusal.value.option == "text"


def test_a_transducer_can_not_align():
    with pytest.raises(OptionError, match="needs a CTC model"):
        wordspan.load(digits()).align(PATH, TEXT)


def test_the_command_reads_a_windows_text_file(tmp_path, clean):
    (tmp_path / "text.txt").write_bytes(f"\ufeff{FIRST}\r\n\r\n{SECOND}\r\n".encode())
    done = run_cli("align", PATH, "--text-file", tmp_path / "text.txt", "--format", "json")
    expected = clean.to_dict() | {"source_text": f"{FIRST}\n{SECOND}"}
    assert (done.returncode, done.stderr, json.loads(done.stdout)) == (0, "", expected)


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (b"\n", [], "is empty"),
        ("été".encode("latin-1"), [], "not UTF-8"),
        (b"Hello", ["--model", PARAKEET], "needs a CTC model"),
        (b"Hello", ["--output-dir", "{}"], "written over the text"),
    ],
)
def test_a_wrong_call_is_one_line_and_status_2(tmp_path, content, flags, cause):
    (tmp_path / "sample.txt").write_bytes(content)
    flags = [flag.format(tmp_path) for flag in flags]
    done = run_cli("align", PATH, "--text-file", tmp_path / "sample.txt", *flags)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("unread", "limit_ms"), [((), 50), ((3, 13, 22), 60)])
def test_word_boundaries_in_one_long_file(transcriber, unread, limit_ms):
    samples, words = joined(speech_set("aligned"), unread)
    answer = transcriber.align(samples, " ".join(w[0] for w in words), sample_rate=RATE)
    check_invariants(answer.to_dict())
    error_ms = boundary_ms(answer.words, words)
    unspoken = [f.confidence for f, (_, _, end) in zip(answer.words, words, strict=True) if not end]
    print(
        f"{error_ms:.1f} ms; {len(unspoken)} unread words, at most {max(unspoken, default=0)} sure"
    )
    assert error_ms <= limit_ms
    assert max(unspoken, default=0) < 0.1
