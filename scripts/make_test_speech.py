"""Synthesise the speech to which `tests/pipeline/test_synthetic_speech.py` holds the real models.

    .venv/bin/pip install --group voice && .venv/bin/python scripts/make_test_speech.py

The voice is that of the built-in clip. The word times are model-labelled: they are the durations
that the synthesiser itself gave to each phoneme.
"""

import json
from collections.abc import Iterator
from itertools import accumulate, groupby
from pathlib import Path

import numpy as np
import soundfile
import soxr
from make_sample import load_voice
from piper import AudioChunk, SynthesisConfig

FOLDER = Path(__file__).parents[1] / "tests" / "data" / "speech"
RATE, PAUSE_S = 16_000, 0.4
PACES = (1.0, 0.85, 1.1)
BETWEEN_WORDS = set(" ,.?^$")  # The last two begin and end a sentence.
# Each word must stay a word of its own in phonemes, where "of the" and "in the" become one.
SENTENCES = """
    Our ferry leaves before sunrise, so please bring warm clothes.
    Nobody expected such heavy rain during harvest season.
    Could you send me those figures after lunch?
    Her brother repairs old clocks behind his mother's bakery.
    When the engine stopped, every passenger looked up.
    We planted cherry trees along both sides last spring.
    Fresh bread smells better than almost anything else.
    Why does this printer always jam on Mondays?
    Six children carried their heavy baskets toward town.
    The museum closes early, but its garden stays open.
    My doctor told me to walk more and worry less.
    Strong winds pushed several small boats against jagged rocks.
    She measured each window twice before cutting any glass.
    They finally agreed about money, although nothing was signed.
    Which train should we catch tomorrow morning?
    Thick fog covered every valley until late afternoon.
"""


def timed_words(sentence: str, chunk: AudioChunk, offset_s: float) -> Iterator[dict[str, object]]:
    phonemes = chunk.phoneme_alignments
    edges = list(accumulate((int(phoneme.num_samples) for phoneme in phonemes), initial=0))
    runs = groupby(range(len(phonemes)), lambda index: phonemes[index].phoneme in BETWEEN_WORDS)
    spoken = [list(run) for is_gap, run in runs if not is_gap]
    for word, run in zip(sentence.split(), spoken, strict=True):
        # Nobody pauses at a space, so its duration belongs to the word after it.
        first = run[0] - (phonemes[run[0] - 1].phoneme == " ")
        start, end = (offset_s + edges[i] / chunk.sample_rate for i in (first, run[-1] + 1))
        yield {"word": word, "start": round(start, 3), "end": round(end, 3)}


def main() -> None:
    voice, parts, words = load_voice(), [], []
    rate = voice.config.sample_rate
    for index, sentence in enumerate(SENTENCES.strip().splitlines()):
        pace = PACES[index % len(PACES)]
        config = SynthesisConfig(length_scale=pace, noise_scale=0, noise_w_scale=0, volume=0.7)
        [chunk] = voice.synthesize(sentence, config, include_alignments=True)
        parts.append(np.zeros(round(PAUSE_S * rate), np.float32))
        words += timed_words(sentence, chunk, sum(map(len, parts)) / rate)
        parts.append(chunk.audio_float_array)
    FOLDER.mkdir(exist_ok=True)
    samples = soxr.resample(np.concatenate([*parts, parts[0]]), rate, RATE)
    soundfile.write(FOLDER / "sentences.opus", samples, RATE, "OPUS", format="OGG")
    (FOLDER / "sentences.jsonl").write_text("".join(f"{json.dumps(word)}\n" for word in words))


if __name__ == "__main__":
    main()
