"""Getting back the speech that a model drops.

Parakeet's encoder often collapses on audio that starts in mid-speech, and Granite's sometimes
on a far voice. No token then comes for a whole sentence, and no change to the decoding fixes that.
Other edges do: so speech that gave no words is encoded again, on its own.
"""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.fuzz import partial_ratio

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, activity, decibels, power
from wordspan.audio.tones import Tonality
from wordspan.families.base import Hypothesis
from wordspan.families.spec import ModelSpec
from wordspan.inference.review.evidence import MIN_VOICE_S, SURE_WORDS, Evidence
from wordspan.inference.review.stretch import Padding, Stretch, WindowAudio, spliced, with_words
from wordspan.words.clock import Span
from wordspan.words.word import MODEL_RATE, TimedWord, group

MAX_RETRIES, MAX_PADDED_RETRIES = 6, 2  # For a whole window. A padded one costs as much as that.
MIN_SPEECH_S = 0.5  # Less than this between words is the end of a long word, or a breath.
MIN_CONFIDENCE = 0.75  # On clatter or a far-off voice, a retry gives words of low confidence.
MIN_LONE_SPEECH_S, MIN_LONE_CONFIDENCE = 0.1, 0.5  # The same, in a window with no words at all.
# Attention's times may be a second out, so a retry may find words that the window has already.
MIN_ROUGH_SPEECH_S, SAME_TEXT_PERCENT, MIN_PART_LETTERS = 2.0, 80, 4
RETRY_SHARE = 0.9  # Of the confidence of its first words, that an attention decoder's retry needs.
# Silero often misses a word or two, and they are cheap to try. A longer stretch may be music.
BRIEF_S, MIN_SPEECH_PROBABILITY = 2.0, 0.3
MIN_MISSED_S, MIN_LONE_MISSED_S = 0.5, 0.2  # Of sure speech, for a warning.
MIN_ARTICULATED_S = 0.32
MAX_FILLER_S = 2.0  # A click can make any speech seem unarticulated.
SPEECH_RANGE_DB, MARGIN_S = 18.0, 0.16
LETTER_S, DIGIT_LETTERS = 0.07, 5
TAIL_SHARE = 0.3  # Of that, after the frames. Most words are emitted late, but not all.
STEP, EDGE, NEAR = (round(seconds * MODEL_RATE) for seconds in (STEP_S, 0.3, 0.8))

# The likeliest first. They fail on different clips.
PADDINGS = (Padding(2.0), Padding(0.16), Padding(0.48, mirrored=True), Padding(0.48))
SHORT_PADDINGS = PADDINGS[1:3]  # Where features are not normalised, more silence changes little.


@dataclass(frozen=True, eq=False)
class _Gaps:
    """Finds the stretches of a window that may hold speech, and have no words."""

    samples: Floats

    def among(self, words: Sequence[TimedWord], span: Span, least_s: float) -> Iterator[Span]:
        starts = [span[0], *(word.end for word in words)]
        ends = [*(word.start for word in words), span[1]]
        spare_s = pairwise([0.0, *map(_outside_frames_s, words), 0.0])
        margin = round(MARGIN_S * MODEL_RATE)
        for start, end, (earlier_s, later_s) in zip(starts, ends, spare_s, strict=True):
            steps = slice(start // STEP, end // STEP)
            needed_s = least_s + TAIL_SHARE * earlier_s + later_s
            if np.count_nonzero(self._loud[steps]) * STEP_S <= needed_s / 2:
                continue  # As nearly always, and then `_speech` is never worked out.
            speech = self._speech[steps]
            if np.count_nonzero(speech) * STEP_S <= needed_s:
                continue
            tones = Tonality.of(self.samples[start:end], MODEL_RATE).tones(len(speech))
            spoken = start + STEP * np.flatnonzero(speech & ~tones)
            if len(spoken) * STEP_S > needed_s:
                yield max(int(spoken[0]) - margin, start), min(int(spoken[-1]) + margin, end)

    @cached_property
    def _loud(self) -> NDArray[np.bool_]:
        level_db = decibels(power(self.samples, MODEL_RATE))
        return np.asarray(level_db > np.percentile(level_db, 95) - SPEECH_RANGE_DB)

    @cached_property
    def _speech(self) -> NDArray[np.bool_]:
        return activity(self.samples, MODEL_RATE, SPEECH_RANGE_DB)


def _outside_frames_s(word: TimedWord) -> float:
    """How much of a word its frames may leave out: CTC emits even a long one in a single frame."""
    letters = len(word.letters) + (DIGIT_LETTERS - 1) * sum(map(str.isdigit, word.text))
    return max(letters * LETTER_S - (word.end - word.start) / MODEL_RATE, 0)


def _widened(word: TimedWord) -> TimedWord:
    """As far as it may reach either way, so that no warning is about a part of it."""
    reach = round(_outside_frames_s(word) * MODEL_RATE)
    return replace(word, start=max(word.start - reach, 0), end=word.end + reach)


def rescue(hypothesis: Hypothesis, audio: WindowAudio) -> Hypothesis:
    """With the words that only a retry finds, and with the speech that none does as `missed`."""
    if len(audio.samples) < STEP:
        return hypothesis
    words, gaps, spec = group(hypothesis.tokens)[1], _Gaps(audio.samples), audio.spec
    pending = list(gaps.among(words, (0, len(audio.samples)), _least_speech_s(words, spec)))
    if not pending:
        return hypothesis
    found = list(_retries(gaps, pending, _least_confidence(words, spec), audio))
    missed = _missed(gaps, _merged(words, found), spec)
    trimmed = [_without_known(stretch, words, spec) for stretch in found]
    new = [stretch for stretch in trimmed if stretch.words]
    hypothesis = with_words(hypothesis, _merged(words, new))
    return replace(spliced(hypothesis, new, spec), missed=missed)


def _least_confidence(words: Sequence[TimedWord], spec: ModelSpec) -> float:
    """An attention decoder skips whole sentences. It may be unsure of all, as in translating."""
    if words and spec.traits.is_frame_synchronous:
        return MIN_CONFIDENCE
    return min(max(RETRY_SHARE * _confidence(words), MIN_LONE_CONFIDENCE), MIN_CONFIDENCE)


def _least_speech_s(words: Sequence[TimedWord], spec: ModelSpec) -> float:
    """How much speech a gap among these words must hold, to be worth a retry."""
    if not words:
        return MIN_LONE_SPEECH_S
    return MIN_SPEECH_S if spec.traits.is_frame_synchronous else MIN_ROUGH_SPEECH_S


def _missed(gaps: _Gaps, words: Sequence[TimedWord], spec: ModelSpec) -> tuple[Span, ...]:
    widened = [_widened(word) for word in words]
    left = gaps.among(widened, (0, len(gaps.samples)), _least_speech_s(words, spec))
    return tuple(gap for gap in left if _is_lost(Evidence(gaps.samples, *gap), bool(words)))


def _is_lost(evidence: Evidence, is_among_words: bool) -> bool:
    """A model that leaves out an "um" has lost nothing."""
    if not is_among_words:
        return _is_speech(evidence, MIN_LONE_MISSED_S)
    is_articulated = evidence.articulated_s >= MIN_ARTICULATED_S
    return _is_speech(evidence, MIN_MISSED_S if is_articulated else MAX_FILLER_S)


def _retries(
    gaps: _Gaps, spans: Sequence[Span], least_confidence: float, audio: WindowAudio
) -> Iterator[Stretch]:
    """Those that gave words to be trusted."""
    samples = audio.samples
    paddings = PADDINGS if audio.spec.audio.normalize else SHORT_PADDINGS
    pending, retries = deque((span, 0) for span in spans), 0
    most = MAX_PADDED_RETRIES if audio.spec.traits.pads_to_window else MAX_RETRIES
    while pending and retries < most:
        (start, end), attempt = pending.popleft()
        if not _may_be_speech(Evidence(samples, start, end)):
            continue
        retries += 1
        stretch = audio.decode_stretch((start, end), paddings[attempt])
        words = stretch.words if _is_credible(stretch, samples, least_confidence) else []
        if words:
            yield stretch
        if stretch.end < end:
            pending.append(((stretch.end, end), attempt))
        if attempt + 1 < len(paddings):
            left = gaps.among(words, (start, stretch.end), MIN_SPEECH_S if words else 0)
            pending += [(span, attempt + 1) for span in left]


def _is_credible(stretch: Stretch, samples: Floats, least_confidence: float) -> bool:
    """Given any short sound on its own, a model readily hears a word or two in it."""
    if _confidence(stretch.words) < least_confidence:
        return False
    alone = samples[stretch.start : stretch.end]
    evidence = Evidence(alone, 0, len(alone))
    return len(stretch.words) >= SURE_WORDS or _is_speech(evidence, MIN_VOICE_S)


def _may_be_speech(evidence: Evidence) -> bool:
    is_brief = evidence.end - evidence.start <= BRIEF_S * MODEL_RATE
    return is_brief or evidence.may_be_speech(MIN_SPEECH_PROBABILITY)


def _is_speech(evidence: Evidence, least_s: float) -> bool:
    return not evidence.is_machine and evidence.has_speech(least_s)


def _confidence(words: Sequence[TimedWord]) -> float:
    log_probs = [token.log_prob / token.count for word in words for token in word.tokens]
    return math.exp(sum(log_probs) / len(log_probs)) if log_probs else 0.0


def _merged(words: Sequence[TimedWord], found: Sequence[Stretch]) -> list[TimedWord]:
    added = (word for stretch in found for word in stretch.words)
    return sorted([*words, *added], key=lambda word: word.start)


def _without_known(stretch: Stretch, words: Sequence[TimedWord], spec: ModelSpec) -> Stretch:
    """A stretch may begin or end inside a word that the window has already."""
    if not spec.traits.is_frame_synchronous:
        return replace(stretch, words=[]) if _is_among(stretch.words, words) else stretch
    new, index = stretch.words, bisect_left([word.start for word in words], stretch.words[0].start)
    before, after = words[:index][-1:], words[index:][:1]
    # A word or two may be the rest of a neighbour, heard as some other word.
    if not spec.traits.predicts_durations and len(new) < SURE_WORDS:
        earliest = _widened(before[0]).end + EDGE if before else 0
        latest = _widened(after[0]).start - EDGE if after else math.inf
        return replace(stretch, words=[word for word in new if earliest <= word.middle <= latest])
    if before and new[0].start - before[0].end < NEAR and _is_among(new[:1], before):
        new = new[1:]
    if after and new and after[0].start - new[-1].end < NEAR and _is_among(new[-1:], after):
        new = new[:-1]
    return replace(stretch, words=new)


def _is_among(found: Sequence[TimedWord], words: Sequence[TimedWord]) -> bool:
    new, old = ("".join(word.letters for word in side) for side in (found, words))
    if len(new) < MIN_PART_LETTERS:  # "I" is in many words.
        return new in (word.letters for word in words)
    return len(new) <= len(old) and partial_ratio(new, old) >= SAME_TEXT_PERCENT
