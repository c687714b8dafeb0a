"""Clustering and labels, on made-up voices."""

import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wordspan.audio.windows import Window
from wordspan.options import Options
from wordspan.speakers import clustering
from wordspan.speakers.clustering import Voices, unit
from wordspan.speakers.labels import Diarizer
from wordspan.speakers.live import LiveDiarizer
from wordspan.speakers.phrases import Phrase, split
from wordspan.words.word import TimedWord

SECOND, WIDTH = 16_000, 192


def embeddings(people, seed=0, noise=0.6):
    rng = np.random.default_rng(seed)
    voices, noises = (unit(rng.normal(size=(n, WIDTH))) for n in (max(people) + 1, len(people)))
    return unit(voices[people] + noise * noises).astype(np.float32)


def labels(people, speakers="auto", seed=0):
    """Each phrase is one word of 2 s, in a window of its own."""
    diarizer, words, silence = Diarizer(Options(speakers=speakers), {}), [], np.zeros(3 * SECOND)
    for index, embedding in enumerate(embeddings(people, seed)):
        phrase = Phrase(0, 2 * SECOND, embedding, 2.0, np.ones((1, 3), np.float32), 0)
        diarizer.add(Window(start := 3 * SECOND * index, silence), [phrase])
        words.append(TimedWord("word", start, start + 2 * SECOND, ()))
    return [word.speaker for word in diarizer.label([words])[0]]


@given(st.lists(st.integers(0, 7), min_size=1, max_size=40), st.integers(0, 99))
def test_letters_go_to_people_in_the_order_of_first_speech(people, seed):
    letters = dict(zip(dict.fromkeys(people), "ABCDEFGH", strict=False))
    assert labels(people, seed=seed) == [letters[person] for person in people]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=20), st.integers(1, 8))
def test_a_count_is_met_if_there_are_enough_phrases(people, count):
    assert len(set(labels(people, str(count)))) == min(count, len(people))


def test_letters_go_on_past_z():
    assert labels(list(range(28)))[-3:] == ["Z", "AA", "AB"]


def test_no_more_than_two_blocks_are_ever_linked_at_once(monkeypatch):
    def link(sums, seconds, link=clustering.link, **options):
        sizes.append(len(sums))
        return link(sums, seconds, **options)

    sizes, people = [], np.arange(3000) // 100 % 5
    monkeypatch.setattr(clustering, "link", link)
    voices = Voices.find(embeddings(people), np.full(len(people), 2.0), np.zeros((0, WIDTH)))
    assert (len(voices), max(sizes) <= 2 * clustering.BLOCK) == (5, True)


def test_phrases_end_at_marks_pauses_and_where_the_segmenter_hears_another():
    texts, local = (
        ["So", "we", "went.", "And", "then", "yeah", "it", "rained"],
        [0, 0, 0, 0, 0, 1, 0, 0],
    )
    starts = np.array([0, 1, 2, 3, 4, 5, 6, 9]) * SECOND // 4
    words = [TimedWord(t, s, s + SECOND // 4, ()) for t, s in zip(texts, starts, strict=True)]
    runs = split(words, np.eye(3, dtype=np.float32)[local][:, None])
    assert [" ".join(texts[run]) for run in runs] == [
        "So we went.",
        "And then",
        "yeah",
        "it",
        "rained",
    ]


def test_many_voices_are_merged_down_with_the_closest_first():
    voices = unit(np.random.default_rng(0).normal(size=(240, WIDTH))).astype(np.float32)
    voices[1::2] = unit(voices[1::2] + 0.5 * voices[::2])
    found = Voices(voices, np.ones(240, np.float32), voices)
    [merged] = clustering.with_count([found], 1, 120)
    nearest = (voices @ unit(merged.sums).T).argmax(axis=1)
    assert np.array_equal(nearest[::2], nearest[1::2])


def test_a_singer_before_a_conversation_takes_neither_persons_label():
    people = [0] * 40 + [1, 1, 2, 2] * 15
    vectors = embeddings(people)
    vectors[40:] = unit(vectors[40:] + 0.6 * embeddings([0], seed=1, noise=0))  # One microphone.
    found = Voices.find(vectors, np.full(len(people), 2.0), vectors[:0])
    [two] = clustering.with_count([found], 2, 2)
    nearest = (vectors @ unit(two.sums).T).argmax(axis=1)
    assert (len(found), len(set(nearest[40::4])), len(set(nearest[42::4]))) == (3, 1, 1)
    assert nearest[40] != nearest[42]


def test_a_few_stray_words_in_a_long_talk_make_no_third_person():
    assert set(labels([0, 1] * 80 + [2, 0, 2])) == {"A", "B"}
    assert set(labels([0, 1] * 80 + [2, 0, 2, 2])) == {"A", "B", "C"}


def live_labels(diarizer, vectors, speech_s=2.0):
    """Each phrase is a turn, and is labelled before the next is heard."""
    silence = np.zeros(3 * SECOND)
    for index, embedding in enumerate(vectors):
        phrase = Phrase(0, 2 * SECOND, embedding, speech_s, np.ones((1, 3), np.float32), 0)
        diarizer.add(Window(start := 3 * SECOND * index, silence), [phrase])
        yield diarizer.label([TimedWord("word", start, start + 2 * SECOND, ())])[0].speaker


@given(st.lists(st.integers(0, 7), min_size=1, max_size=40), st.integers(0, 99))
def test_a_stream_gets_the_labels_that_a_file_would(people, seed):
    diarizer = LiveDiarizer(Options(speakers="auto"), {})
    assert list(live_labels(diarizer, embeddings(people, seed))) == labels(people, seed=seed)


@given(st.lists(st.integers(0, 5), min_size=1, max_size=20), st.integers(1, 4))
def test_a_stream_has_no_more_speakers_than_were_asked_for(people, count):
    found = set(live_labels(LiveDiarizer(Options(speakers=count), {}), embeddings(people)))
    assert len(found) == min(count, len(set(people)))


def test_one_who_is_back_after_an_hour_keeps_the_label_and_nothing_has_grown():
    diarizer, sizes = LiveDiarizer(Options(speakers="auto"), {}), []
    for index, label in enumerate(live_labels(diarizer, embeddings([0, *[1, 2] * 600, 0]))):
        sizes += (
            [(len(pickle.dumps([diarizer._voices, diarizer._timeline])), label)]
            if index in (100, 1201)
            else []
        )
    assert sizes[1][1] == "A"
    assert sizes[1][0] < 1.05 * sizes[0][0]


def test_a_single_odd_word_founds_no_voice():
    diarizer = LiveDiarizer(Options(speakers="auto"), {})
    assert set(live_labels(diarizer, embeddings([0, 0, 0, 1, 0]), speech_s=0.8)) == {"A"}
