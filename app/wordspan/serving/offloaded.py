"""What the server has its offloading children do, beside a runner's own calls."""

import importlib

from wordspan.formats import saved
from wordspan.formats.layout import Layout
from wordspan.formats.reference import read_reference
from wordspan.formats.registry import FORMATS
from wordspan.formats.transcript import Transcript, render
from wordspan.options import Options
from wordspan.pipeline.result import Result
from wordspan.text.decoding import decode_text


def warm_up() -> None:
    importlib.import_module("wordspan.pipeline.runner")


def check_text(text: str, options: Options) -> None:
    read_reference(text, with_speakers=options.speakers == "text")


def write_result(result: Result, format: str, layout: Layout) -> bytes:
    return render(result.to_transcript(), format, layout).encode()


def convert_saved(body: bytes, format: str, layout: Layout) -> tuple[bytes, list[str]]:
    """A saved answer in another format, and its warnings."""
    answer = saved.decode(decode_text(body, "The transcript").encode())
    if write := FORMATS[format].write:
        text = write(saved.to_document(answer), layout)
    else:
        text = render(Transcript(**saved.transcript_fields(answer)), format, layout)
    return text.encode(), answer.warnings
