"""Each format, read back by a program that we didn't write."""

import csv
import io
import json

import av
import pytest
from pyannote.database.util import load_rttm

from support.wheels import import_or_skip_on_arm
from wordspan import OptionError, Transcript

ROWS = [
    ("Say", 0.5, 0.8, "Ana Ruiz"),
    ('"déjà', 0.8, 1.25, "Ana Ruiz"),
    ('vu".', 1.3, 1.7, "Ana Ruiz"),
    ("=1+1", 4.0, 5.5, "B"),
]
WORDS = [dict(zip(("word", "start", "end", "speaker"), row, strict=True)) for row in ROWS]
TRANSCRIPT = Transcript.from_dict({"words": WORDS, "duration": 6.0, "offset": 10})


def written(folder, name):
    TRANSCRIPT.write(folder / name)
    return str(folder / name)


@pytest.mark.parametrize("name", ["a.srt", "a.VTT", "a.ass"])
def test_ffmpeg_reads_subtitles_on_the_files_clock(tmp_path, name):
    with av.open(written(tmp_path, name)) as container:
        packets = [packet for packet in container.demux() if packet.size]
        spans = [(p.pts * p.time_base, (p.pts + p.duration) * p.time_base) for p in packets]
        texts = [packet.decode()[0].dialogue.decode().rpartition(": ")[2] for packet in packets]
    assert [(float(start), float(end)) for start, end in spans] == [(10.5, 12.2), (14, 16)]
    assert texts == ['Say "déjà vu".', "=1+1"]


def test_praat_reads_a_textgrid(tmp_path):
    parselmouth = import_or_skip_on_arm("parselmouth")
    call = parselmouth.praat.call
    grid = parselmouth.read(written(tmp_path, "a.TextGrid"))

    def intervals(tier):
        queries = "Get label of interval", "Get start time of interval", "Get end time of interval"
        numbers = range(1, call(grid, "Get number of intervals", tier) + 1)
        return [
            r for r in (tuple(call(grid, q, tier, n) for q in queries) for n in numbers) if r[0]
        ]

    assert intervals(1) == [row[:3] for row in ROWS]
    assert intervals(3) == [("Ana Ruiz", 0.5, 1.7), ("B", 4, 5.5)]


@pytest.mark.parametrize("spans", [[], [(1, 1), (1, 1), (1, 3), (2, 2.5)]])
def test_praat_reads_no_words_and_words_that_overlap(tmp_path, spans):
    words = [{"word": "x", "start": start, "end": end} for start, end in spans]
    Transcript.from_dict({"words": words}).write(tmp_path / "a.textgrid")
    parselmouth = import_or_skip_on_arm("parselmouth")
    call = parselmouth.praat.call
    grid = parselmouth.read(str(tmp_path / "a.textgrid"))
    assert call(grid, "Count intervals where", 1, "is equal to", "x") == len(spans)


def test_pyannote_reads_rttm(tmp_path):
    turns = load_rttm(written(tmp_path, "my talk.rttm"))["my_talk"].itertracks(yield_label=True)
    assert [(t.start, t.end, name) for t, _, name in turns] == [
        (0.5, 1.7, "Ana_Ruiz"),
        (4, 5.5, "B"),
    ]


def test_a_spreadsheet_gets_a_row_for_each_word_and_no_formula():
    rows = list(csv.DictReader(io.StringIO(TRANSCRIPT.render("tsv")), delimiter="\t"))
    found = [(r["word"], float(r["start"]), float(r["end"]), r["speaker"]) for r in rows]
    assert found == [*ROWS[:3], ("'=1+1", *ROWS[3][1:])]


def test_audacity_gets_a_label_for_each_word(tmp_path):
    with open(written(tmp_path, "a.audacity.txt"), encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert [(word, float(start), float(end)) for start, end, word in rows] == [r[:3] for r in ROWS]


def test_text_has_a_paragraph_for_each_turn_and_json_opens_again():
    assert TRANSCRIPT.render() == 'Ana Ruiz: Say "déjà vu".\n\nB: =1+1\n'
    assert Transcript.from_dict(json.loads(TRANSCRIPT.render("json"))) == TRANSCRIPT


def test_an_unknown_ending_is_refused_unless_the_format_is_named(tmp_path):
    with pytest.raises(OptionError, match="Give format="):
        TRANSCRIPT.write(tmp_path / "a.doc")
    TRANSCRIPT.write(tmp_path / "a.doc", "srt", lines=1)
    assert [path.read_text()[:2] for path in tmp_path.iterdir()] == ["1\n"]


def test_edited_times_win_over_the_samples_that_were_saved():
    word = {"word": "x", "start": 1.0, "end": 3.0, "start_sample": 48_013, "end_sample": 96_000}
    answer = {"words": [word], "sample_rate": 48_000, "duration": 4.0, "samples": 10**400}
    transcript = Transcript.from_dict(answer)
    assert (transcript.words[0].start_sample, transcript.words[0].end_sample) == (48_013, 144_000)
    assert (transcript.segments[0].end_sample, transcript.samples) == (144_000, 192_000)


@pytest.mark.parametrize("confidence", [7, -0.1, 1e308, float("nan"), "nan"])
def test_a_confidence_that_is_no_probability_is_refused_by_name(confidence):
    with pytest.raises(OptionError) as refusal:
        Transcript.from_dict({"words": [WORDS[0], WORDS[1] | {"confidence": confidence}]})
    assert refusal.value.option == "words.1.confidence"


def test_a_file_that_is_written_again_stays_private(tmp_path):
    (tmp_path / "a.txt").touch(0o600)
    TRANSCRIPT.write(tmp_path / "a.txt")
    assert (tmp_path / "a.txt").stat().st_mode & 0o777 == 0o600
