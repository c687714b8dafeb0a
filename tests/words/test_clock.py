import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.invariants import check_invariants
from support.tokens import FRAME, assemble, tokens
from wordspan.words.clock import rescale
from wordspan.words.tokens import Token

PIECES = [" a", "b", " ", ".", " ,", "語", "「", " $", '"', "", " Mr", "?", "\n", "　"]


@pytest.mark.parametrize(
    ("sample", "rate", "expected"),
    [
        (1280, 44_100, 3528),
        (1, 8000, 1),
        (5, 8000, 3),
        (1, 22_050, 1),
        (2, 22_050, 3),
        (-9, 8000, 0),
    ],
)
def test_samples_scale_with_halves_away_from_zero_and_never_below_it(sample, rate, expected):
    assert rescale(sample, 16_000, rate) == expected


def test_a_window_adds_its_offset_without_drift_after_many_hours():
    hours = 11 * 3600
    [word] = assemble((hours * 16_000, tokens("", " a")), rate=44_100, samples=2**40).words
    assert (word.start_sample, word.end_sample) == (hours * 44_100 + 3528, hours * 44_100 + 7056)
    assert (word.start, word.end) == (hours + 0.08, hours + 0.16)


@pytest.mark.parametrize("spans", ["frames", "refined"])
def test_a_word_never_passes_the_end_of_the_audio_and_is_never_empty(spans):
    transcript = assemble((0, tokens(" a", " b", " c")), samples=FRAME + 5, spans=spans)
    assert transcript.words[-1].end_sample == FRAME + 5
    check_invariants(transcript.to_dict(), refined=spans == "refined")


@given(
    steps=st.lists(
        st.tuples(st.sampled_from(PIECES), st.integers(0, 3), st.integers(1, 4), st.floats(-50, 0)),
        max_size=30,
    ),
    rate=st.sampled_from([8000, 11_025, 16_000, 22_050, 44_100, 96_000]),
    shortfall=st.integers(0, FRAME - 100),
    spans=st.sampled_from(["frames", "refined"]),
)
def test_any_tokens_keep_the_invariants(steps, rate, shortfall, spans):
    found, frame = [], 0
    for text, advance, length, log_prob in steps:
        frame += advance
        found.append(Token(0, frame * FRAME, (frame + length) * FRAME, log_prob, 1, text))
    samples = rescale((101 + frame) * FRAME - shortfall, 16_000, rate)
    windows = (0, found), (100 * FRAME, found)
    transcript = assemble(*windows, rate=rate, samples=samples, spans=spans)
    check_invariants(transcript.to_dict(), refined=spans == "refined")
