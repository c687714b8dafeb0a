"""Keywords, with real weights. The slow tests give the figures in docs/keywords.md with `-s`."""

import json
from collections import Counter

import numpy as np
import pytest
from rapidfuzz.distance.Levenshtein import distance, editops
from whisper_normalizer.english import EnglishTextNormalizer

import wordspan
from support.checkpoints import digits
from support.invariants import check_invariants
from support.keywords import ABSENT
from support.models import PARAKEET
from support.servers import run_cli
from support.speech import plain, speech_set
from wordspan.audio.sample import PATH, TEXT
from wordspan.keywords.prompt import prompt_keywords
from wordspan.options import DEFAULT_MODEL, MAX_KEYWORDS

ENGLISH = EnglishTextNormalizer()


def test_keywords_come_back_as_typed_at_the_same_times(transcriber):
    baseline = transcriber.transcribe(PATH)
    answer = transcriber.transcribe(PATH, keywords=["EveryWord", "Plâce In TIME", *ABSENT])
    check_invariants(answer.to_dict())
    assert answer.text == "EveryWord has its Plâce In TIME. Can you hear where it begins?"
    assert answer.words[0].start == pytest.approx(baseline.words[0].start, abs=0.03)
    for word, twin in zip(answer.words[1:], baseline.words[2:], strict=True):
        assert (word.start, word.end) == pytest.approx((twin.start, twin.end), abs=0.03)
        assert word.confidence == twin.confidence


def test_the_most_keywords_and_near_misses_change_nothing(transcriber):
    near = ["palace", "world", "beginners", "Evelyn", "timer", "plates in time", "canoe"]
    many = [f"{a} {b}" for a in ABSENT for b in ABSENT][: MAX_KEYWORDS - len(near)]
    assert transcriber.transcribe(PATH, keywords=near + many) == transcriber.transcribe(PATH)


def test_a_misrecognised_name_is_recovered_and_is_less_sure(transcriber):
    [row] = [row for row in speech_set("multilingual") if "Branduardi" in row["text"]]
    assert "Branduardi" not in transcriber.transcribe(row["audio"]).text
    words = transcriber.transcribe(row["audio"], keywords=["Branduardi", *ABSENT]).words
    [name] = [word for word in words if word.word.startswith("Branduardi")]
    assert 0.05 < name.confidence < 0.9


def test_a_transducer_respells_its_keywords_and_ignores_absent_ones():
    model = wordspan.load(digits())
    for row in speech_set("digits-short")[:6]:
        baseline = model.transcribe(row["audio"])
        assert model.transcribe(row["audio"], keywords=ABSENT) == baseline
        first = plain(baseline.text)[0].upper()
        assert model.transcribe(row["audio"], keywords=first).text.startswith(first)


def test_the_command_takes_keywords(transcriber, tmp_path):
    (listed := tmp_path / "names.txt").write_bytes(b"\xef\xbb\xbfIn Time \r\n\r\nAvery\r\n")
    done = run_cli(
        "transcribe", PATH, "--keywords", "WORD", "--keywords-file", listed, "--format", "json"
    )
    assert json.loads(done.stdout)["text"] == TEXT.replace("word", "WORD").replace(
        "in time", "In Time"
    )


class CachedEncoder:
    """An encoder that needn't run again for the same clip with other keywords."""

    def __init__(self, session):
        self.session, self.buckets, self.features, self.output = session, (), None, None

    def run(self, inputs):
        if not np.array_equal(inputs["features"], self.features):
            self.features, self.output = inputs["features"], self.session.run(inputs)
        return self.output


def units(text, language):
    """As the accuracy figures count them."""
    if language == "ja":
        return list("".join(plain(text)))
    return ENGLISH(text).split() if language == "en" else plain(text)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least_recovered"), [(DEFAULT_MODEL, 0.45), (PARAKEET, 0.4)])
def test_missed_words_are_recovered_and_absent_ones_do_no_harm(name, least_recovered):
    """Many stay missed, as only a close runner-up may displace a word in the dictionary."""
    transcriber, counts = wordspan.load(name, runtime="onnx"), Counter()
    model = transcriber._model
    model.resources.sessions["encoder"] = CachedEncoder(model.resources.sessions["encoder"])
    for corpus in ("librispeech", "multilingual"):
        counts["words"] = counts["added errors"] = 0
        for row in (r for r in speech_set(corpus) if r["language"] in model.spec.languages):

            def transcribe(keywords, row=row):
                answer = transcriber.transcribe(row["audio"], keywords=keywords)
                check_invariants(answer.to_dict())
                return units(answer.text, row["language"])

            reference, baseline = units(row["text"], row["language"]), transcribe([])
            assert not set(reference) & set(plain(" ".join(ABSENT)))
            counts["words"] += len(reference)
            counts["added errors"] += distance(reference, transcribe(ABSENT)) - distance(
                reference, baseline
            )
            if missed := missed_words(reference, baseline):
                counts["missed"] += len(missed)
                counts["still missed"] += len(missed_words(reference, transcribe(missed + ABSENT)))
        print(name, corpus, f"{counts['added errors']} more errors in {counts['words']} words")
        assert 100 * counts["added errors"] / counts["words"] <= 0.05
    recovered = counts["missed"] - counts["still missed"]
    print(name, f"recovered {recovered} of {counts['missed']}")
    assert recovered / counts["missed"] >= least_recovered


def missed_words(reference, hypothesis):
    wrong = (
        reference[edit.src_pos] for edit in editops(reference, hypothesis) if edit.tag != "insert"
    )
    return [word for word in wrong if len(word) > 4]


@pytest.mark.slow
@pytest.mark.parametrize("name", [DEFAULT_MODEL, PARAKEET])
def test_the_text_so_far_as_a_prompt_adds_no_errors(name):
    transcriber, earlier, added, taken = wordspan.load(name, runtime="onnx"), "", 0, 0
    sessions = transcriber._model.resources.sessions
    sessions["encoder"] = CachedEncoder(sessions["encoder"])
    for row in speech_set("librispeech"):
        keywords, reference = prompt_keywords(earlier), units(row["text"], "en")
        plainly, prompted = (
            transcriber.transcribe(row["audio"], keywords=k).text for k in ([], keywords)
        )
        added += distance(reference, units(prompted, "en")) - distance(
            reference, units(plainly, "en")
        )
        earlier, taken = f"{earlier} {plainly}", taken + len(keywords)
    print(name, f"{added} more errors, with {taken / 160:.0f} keywords on average")
    assert taken > 0
    assert added <= 0
