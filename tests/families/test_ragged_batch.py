"""The rules by which a decoder's lanes finish, and by which a loop is told from speech."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordspan.families.attention.lanes import RaggedBatch
from wordspan.families.attention.loops import MIN_LOOP_TOKENS, MIN_REPEATS, Loop, find_loop

END, PLACEHOLDER, PROMPT, STEPS = 3, 20, 21, 6
OUTPUTS = st.lists(st.tuples(st.integers(0, 6), st.floats(0, 1)), min_size=STEPS, max_size=STEPS)
LANES = st.lists(st.tuples(st.integers(0, STEPS), OUTPUTS), min_size=1, max_size=5)


def start(lanes):
    return RaggedBatch([limit for limit, _ in lanes], END, PLACEHOLDER)


def take_step(batch, lanes, step):
    batch.step(*zip(*(outputs[step] for _, outputs in lanes), strict=True))


@given(LANES)
def test_each_lane_is_fed_and_finishes_as_it_would_alone(lanes):
    batch, fed = start(lanes), []
    while not batch.finished:
        fed.append(batch.next_inputs(PROMPT))
        take_step(batch, lanes, len(fed) - 1)
    for index, (lane, (limit, outputs)) in enumerate(zip(batch.lanes, lanes, strict=True)):
        ids = [token_id for token_id, _ in outputs[:limit]]
        count, reason = (ids.index(END), "eos") if END in ids else (limit, "max_tokens")
        assert list(zip(lane.ids, lane.probabilities, strict=True)) == outputs[:count]
        assert lane.finish_reason == reason
        own = [PROMPT, *ids][: count + (reason == "eos")]
        assert [inputs[index] for inputs in fed] == own + [PLACEHOLDER] * (len(fed) - len(own))
    with pytest.raises(ValueError, match="every lane has finished"):
        take_step(batch, lanes, 0)


@given(LANES, st.data())
def test_a_refused_step_changes_nothing(lanes, data):
    lanes = [*lanes, (STEPS, [(0, 1.0)] * STEPS)]
    batch = start(lanes)
    for step in range(data.draw(st.integers(0, STEPS - 1))):
        take_step(batch, lanes, step)
    before, at = batch.lanes, data.draw(st.integers(0, len(lanes) - 1))
    ids, probabilities = [1] * len(lanes), [0.5] * len(lanes)

    def spoilt(values, value):
        return [*values[:at], value, *values[at + 1 :]]

    steps = [(ids[1:], probabilities), (ids, [*probabilities, 1]), (ids[1:], probabilities[1:])]
    steps += [(spoilt(ids, -1), probabilities)]
    steps += [(ids, spoilt(probabilities, p)) for p in (-0.1, 1.1, math.nan, math.inf)]
    for step in steps:
        with pytest.raises(ValueError, match=r"were given|negative|within 0 to 1"):
            batch.step(*step)
        assert batch.lanes == before


@pytest.mark.parametrize("args", [([], 0, 0), ([1], -1, 0), ([1], 0, -1), ([1, -1], 0, 0)])
def test_no_lanes_or_a_negative_number_is_refused_at_construction(args):
    with pytest.raises(ValueError, match=r"at least one lane|negative"):
        RaggedBatch(*args)


@given(st.integers(0, 20), st.integers(1, 30), st.integers(0, 40), st.integers(0, 5))
def test_a_loop_is_found_whole_at_its_shortest_period(before, period, more, after):
    length = max(MIN_LOOP_TOKENS, MIN_REPEATS * period) + more
    ids = [*range(100, 100 + before), *(i % period for i in range(length)), *range(50, 50 + after)]
    assert find_loop(ids) == Loop(before, before + length, period)


@pytest.mark.parametrize("ids", [[], [5] * 12, [1, 2] * 9, [*range(40)] * 3])
def test_what_people_really_repeat_is_no_loop(ids):
    assert find_loop(ids) is None
