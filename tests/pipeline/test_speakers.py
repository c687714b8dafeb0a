"""Who spoke, on real voices. The slow tests print the figures of docs/speakers.md."""

import importlib.util
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import wordspan
from support.checkpoints import digits_cohere, expected_rows
from support.conversations import RATE, by_reader, levelled, mixed, quick_exchanges, wrong_speakers
from support.invariants import check_invariants
from support.media import noise
from support.models import read_16k
from support.speech import chapter_of, shared, speech_set
from wordspan.audio.sample import OTHER_VOICE, PATH, read_sample
from wordspan.backends.onnx.emitter import OnnxGraph
from wordspan.bundles import hub, speaker_models

HER, HIM = read_sample(), read_sample(OTHER_VOICE)
DIALOGUE = np.concatenate([HER, HIM, HER[:41_600]])


def turns_of(transcript):
    return "".join(segment.speaker[0] for segment in transcript.segments)


def said(transcriber, audio=DIALOGUE, **options):
    transcript = transcriber.transcribe(audio, sample_rate=RATE, **options)
    check_invariants(transcript.to_dict())
    assert all(w.speaker == s.speaker for s in transcript.segments for w in s.words)
    return transcript


@pytest.mark.parametrize("model", ["transcriber", "parakeet_transcriber"])
def test_speakers_change_no_word_or_span(model, request):
    transcriber = request.getfixturevalue(model)
    labelled, plain = said(transcriber, speakers="auto"), said(transcriber)
    assert turns_of(labelled) == "AABBA"
    assert (
        tuple(replace(word, speaker=None, speaker_confidence=None) for word in labelled.words)
        == plain.words
    )
    assert all(0.9 < word.speaker_confidence <= 1 for word in labelled.words)
    assert "speaker" not in str(plain.to_dict())


def test_words_that_are_put_in_go_to_their_speaker(transcriber):
    words = said(transcriber, read_16k(shared("cases/87d203d/replies.flac")), speakers="auto").words
    later = [word.start for word in words if word.speaker == "A" and word.start > 5]
    assert later == pytest.approx([8.9, 11.2, 13.1], abs=0.1)


def test_a_change_to_a_telephone_makes_no_second_speaker(transcriber):
    audio = read_16k(shared("cases/87d203d/one-voice.flac"))
    assert set(turns_of(said(transcriber, audio, speakers="auto"))) == {"A"}


def test_an_attention_model_gets_speakers_too():
    audio = expected_rows(digits_cohere())[8]["audio"]
    words = wordspan.load(digits_cohere()).transcribe(audio, speakers="auto", language="en").words
    assert {word.speaker for word in words} == {"A"}


@pytest.mark.parametrize(("speakers", "count"), [(1, 1), ("2-4", 2), ("3", 3)])
def test_a_count_is_kept_to(transcriber, speakers, count):
    assert set(turns_of(said(transcriber, speakers=speakers))) == set("ABC"[:count])


def test_too_little_speech_for_a_count_gets_a_warning_and_none_gets_nothing(transcriber):
    [warning] = said(transcriber, HER[:9500], speakers=3).warnings
    assert warning == "3 speakers were asked for, and 1 found."
    assert said(transcriber, noise(2, 1e-4), speakers=3).words == ()


def test_each_channel_is_a_speaker_unless_a_count_asks_for_more(transcriber):
    left, right = np.concatenate([HER, HIM, 0 * HER]), np.concatenate([0 * HER, 0 * HIM, HER])
    stereo = np.stack([right, left], axis=1)
    assert turns_of(said(transcriber, stereo, channels="split", speakers="auto")) == "AAAABB"
    assert turns_of(said(transcriber, stereo, channels="split", speakers=3)) == "AABBCC"


def test_a_known_voice_gets_its_name_and_a_stranger_a_free_letter(transcriber):
    known = {"known_speaker_names": ["A"], "known_speaker_references": [OTHER_VOICE]}
    assert turns_of(said(transcriber, **known)) == "BBAAB"
    assert turns_of(said(transcriber, HER, **known)) == "BB"


def test_an_aligned_text_gets_speakers(transcriber):
    text = said(transcriber).text
    assert turns_of(transcriber.align(DIALOGUE, text, sample_rate=RATE, speakers=2)) == "AABBA"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(
            ({"speakers": wrong}, "auto, a count or a range")
            for wrong in (0, "4-2", "two", 51, True)
        ),
        ({"known_speaker_names": ["Ana"]}, "in pairs"),
        ({"known_speaker_references": [PATH]}, "in pairs"),
        ({"known_speaker_names": ["a\nb"], "known_speaker_references": [PATH]}, "one line"),
        (
            {"known_speaker_names": "Ana", "known_speaker_references": b"text"},
            "clip of 'Ana' can't",
        ),
        (
            {"known_speaker_names": "Ana", "known_speaker_references": [noise(3, 0.01)]},
            "too little",
        ),
    ],
)
def test_a_wrong_option_names_its_cause(transcriber, options, cause):
    with pytest.raises(wordspan.OptionError, match=cause):
        said(transcriber, **options)


def test_an_embedder_that_hears_all_voices_alike_fails_its_self_check(toy, tmp_path):
    def constant(g):
        total = g.node("ReduceSum", g.input("x", [1, None, 80]), np.array([1]), keepdims=0)
        g.output("embedding", total * 0.0 + 1.0)

    OnnxGraph.emit(constant, tmp_path / "embedding.onnx", tmp_path / "weights")
    with pytest.raises(wordspan.ModelError, match=r"self-check.*two were 1.00 alike"):
        wordspan.load(toy, speaker_model=tmp_path).transcribe(PATH, speakers="auto")
    with pytest.raises(wordspan.OptionError, match=r"has no embedding\.onnx"):
        wordspan.load(toy, speaker_model=toy)


def test_a_download_with_another_hash_is_refused_and_none_is_made_unasked(toy, monkeypatch):
    monkeypatch.setattr(hub, "download", lambda *_: PATH)
    with pytest.raises(wordspan.ModelError, match="another hash"):
        speaker_models.fetch(None)
    assert wordspan.load(toy).transcribe(PATH).words


def scored(transcriber, conversations):
    """The percentage of words with the wrong speaker, and the files with the right count."""

    def judge(conversation):
        audio, turns = conversation
        words = said(transcriber, audio.astype(np.float32), speakers="auto").words
        is_right = len({word.speaker for word in words}) == len({t["speaker"] for t in turns})
        return *wrong_speakers(turns, [(w.speaker, w.start, w.end) for w in words]), is_right

    with ThreadPoolExecutor(2) as threads:
        wrong, judged, right = np.sum(list(threads.map(judge, conversations)), axis=0)
    print(f"{wrong} of {judged} words wrong; {right} of {len(conversations)} counts right")
    return 100 * wrong / judged, right


@pytest.mark.slow
def test_made_conversations(transcriber):
    spec = importlib.util.spec_from_file_location("tool", shared("tools/speakers.py"))
    spec.loader.exec_module(tool := importlib.util.module_from_spec(spec))
    rows, sizes = speech_set("librispeech"), list(enumerate([2, 2, 2, 3, 3, 4, 5, 5, 8, 8]))
    made = [tool.conversation(rows, n, [seed, index]) for seed in (7, 8) for index, n in sizes]
    wrong_percent, right_counts = scored(transcriber, made)
    assert wrong_percent <= 0.5
    assert right_counts >= 19


@pytest.mark.slow
def test_quick_exchanges(transcriber):
    rows, sizes = speech_set("librispeech"), enumerate([2, 2, 2, 2, 3, 3, 3, 4])
    made = [
        quick_exchanges(rows, n, [9, i], lambda x: said(transcriber, x).words) for i, n in sizes
    ]
    assert scored(transcriber, made)[0] <= 2


@pytest.mark.slow
def test_real_meetings(transcriber):
    meetings = [(read_16k(row["audio"]), row["turns"]) for row in speech_set("speakers")]
    assert scored(transcriber, meetings)[0] <= 5


@pytest.mark.slow
def test_one_reader_for_twenty_minutes_is_one_speaker(transcriber):
    """A story with dialogue, in a new order each time, so that no window comes twice."""
    rng, clips = np.random.default_rng(0), chapter_of("121-127105")[1]
    audio = np.concatenate(
        [clips[index] for _ in range(6) for index in rng.permutation(len(clips))]
    )
    assert len(audio) >= 20 * 60 * RATE
    assert set(turns_of(said(transcriber, audio[: 20 * 60 * RATE], speakers="auto"))) == {"A"}


@pytest.mark.slow
def test_known_voices_get_their_names_and_strangers_none(transcriber):
    """Each reader talks with the next, a stranger. Three more known voices are absent."""
    rng, readers = np.random.default_rng(7), by_reader(speech_set("librispeech"))
    names, named, mistaken = list(readers), 0, 0
    for index in range(len(names)):
        known, stranger, *absent = np.roll(names, -index)[:5].tolist()
        parts = [
            (n, levelled(readers[n][turn])[: 8 * RATE], 0.3)
            for turn in (0, 1)
            for n in (known, stranger)
        ]
        audio, turns = mixed(parts, rng)
        clips = [levelled(readers[name][-1])[: 4 * RATE] for name in (known, *absent)]
        options = {"known_speaker_names": [known, *absent], "known_speaker_references": clips}
        labels = {known: [], stranger: []}
        for word in said(transcriber, audio, **options).words:
            turn = next(turn for turn in reversed(turns) if turn["start"] - 0.15 <= word.start)
            labels[turn["speaker"]].append(word.speaker)
        usual = {name: max(own, key=own.count) for name, own in labels.items()}
        named, mistaken = named + (usual[known] == known), mistaken + (usual[stranger] in names)
    print(f"Of {len(names)}: {named} known voices named, and {mistaken} strangers")
    assert named >= 0.9 * len(names)
    assert mistaken <= len(names) / 20
