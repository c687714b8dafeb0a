"""The one model of the options, and what derives from it."""

import inspect
import re

import numpy as np
import pytest
import typer.main

from support.speech import ROOT
from wordspan import OptionError, Transcriber, Transcript
from wordspan.cli import create_app
from wordspan.formats.layout import Layout
from wordspan.option_set import Use
from wordspan.options import MAX_KEYWORDS, Options
from wordspan.server.routes import stream, transcribe
from wordspan.server.routes.openai import transcriptions

FOR_TRANSCRIPTION, FOR_ALIGNMENT = (
    set(Options.fields(use)) for use in (Use.TRANSCRIPTION, Use.ALIGNMENT)
)


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ({"language": " English "}, {"language": "en"}),
        ({"language": "auto", "spans": "", "start_s": None, "track": " ", "speakers": " "}, {}),
        ({"punctuation": "False", "fillers": False}, {"punctuation": False, "fillers": False}),
        ({"track": "1", "start_s": "0.5"}, {"track": 1, "start_s": 0.5}),
        ({"track": 0}, {"track": 0}),
        ({"track": "fr-CA"}, {"track": "fr-CA"}),
        ({"speakers": 3}, {"speakers": "3"}),
        ({"speakers": "AUTO"}, {"speakers": "auto"}),
        ({"keywords": "New  York"}, {"keywords": ("New York",)}),
        ({"keywords": iter(["a\nb", " ", "a b", "e\u0301"])}, {"keywords": ("a b", "é")}),
        ({"keywords": np.array(["a", "b"])}, {"keywords": ("a", "b")}),
        ({"keywords": ["same"] * 2 * MAX_KEYWORDS}, {"keywords": ("same",)}),
        ({"known_speaker_names": " Ana "}, {"known_speaker_names": ("Ana",)}),
    ],
)
def test_values_are_read_as_people_give_them(given, read):
    assert Options.parse(given).model_dump(exclude_defaults=True) == read


@pytest.mark.parametrize(
    ("kind", "given", "message"),
    [
        (Options, {"spans": "exact"}, "spans must be refined or frames, not 'exact'."),
        (Options, {"fillers": "some"}, "fillers must be a valid boolean, not 'some'."),
        (Options, {"start_s": "nan"}, "start_s must be a finite number, not 'nan'."),
        (Options, {"start_s": -1}, "start_s must be greater than or equal to 0, not '-1'."),
        (Options, {"start_s": 2, "end_s": 2}, "end_s must be after start_s, 2, not '2'."),
        (Options, {"track": "a/b"}, "track must be a number from 0 or a language tag, not 'a/b'."),
        (Options, {"speakers": "4-2"}, "speakers must be auto, a count or a range"),
        (Options, {"keywords": ["x" * 101]}, "Each of keywords must have at most 100 "),
        (Options, {"keywords": map(str, range(2001))}, "keywords must have at most 2000 items"),
        (Options, {"keywords": ["\ud800"]}, "Each of keywords must be a valid string"),
        (Options, {"language": "\ud800"}, "language must be a valid string"),
        (Options, {"known_speaker_names": ["a\nb"]}, "Each of known_speaker_names must be one"),
        (Layout, {"lines": 1.5}, "lines must be a valid integer"),
    ],
)
def test_a_refusal_is_one_line_that_names_the_option(kind, given, message):
    with pytest.raises(OptionError) as refusal:
        kind.parse(given)
    assert str(refusal.value).startswith(message)
    assert str(refusal.value).isprintable()
    assert refusal.value.option == list(given)[-1]


def test_an_option_that_would_have_no_effect_is_refused_but_its_default_is_not():
    Options(numbers="spoken", speakers="2").require_use(Use.ALIGNMENT, "this")
    with pytest.raises(OptionError, match="numbers doesn't apply to this"):
        Options(numbers="digits").require_use(Use.ALIGNMENT, "this")


def test_every_option_is_an_argument_in_python():
    def arguments(function):
        return set(inspect.signature(function).parameters)

    assert arguments(Transcriber.transcribe) > FOR_TRANSCRIPTION
    assert arguments(Transcriber.segments) > FOR_TRANSCRIPTION
    assert arguments(Transcriber.align) & set(Options.model_fields) == FOR_ALIGNMENT
    assert arguments(Transcript.render) > set(Layout.fields())
    with pytest.raises(TypeError, match="langauge"):
        Transcriber.transcribe(None, b"", langauge="en")


@pytest.mark.parametrize(
    ("command", "names"), [("transcribe", FOR_TRANSCRIPTION), ("align", FOR_ALIGNMENT)]
)
def test_every_option_is_a_flag_with_help(command, names):
    flags = typer.main.get_command(create_app()).commands[command].params
    described = {name for flag in flags if getattr(flag, "help", None) for name in flag.opts}
    wanted = names - {"known_speaker_names"} | {"speaker", *Layout.fields()}
    assert described > {"--" + name.replace("_", "-") for name in wanted}


def test_every_option_is_a_field_of_the_routes():
    assert set(transcribe.TRANSCRIBE_FIELDS) > FOR_TRANSCRIPTION
    assert set(transcribe.ALIGN_FIELDS) > FOR_ALIGNMENT
    assert set(transcriptions.FIELDS) > FOR_TRANSCRIPTION - {"channels"}
    assert set(stream.NAMES) > {"language", "keywords", "spans", "numbers", "fillers"}


@pytest.mark.parametrize(
    ("page", "names"), [("api.md", transcribe.TRANSCRIBE_FIELDS), ("live.md", stream.NAMES)]
)
def test_every_option_is_in_its_table_in_the_docs(page, names):
    first_cells = re.findall(r"^\| (.+?) \|", (ROOT / "docs" / page).read_text(), re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", " ".join(first_cells))) >= set(names)
