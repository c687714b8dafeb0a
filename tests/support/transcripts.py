"""Transcripts that are typed, and take no model."""

import io
import zipfile

from wordspan import Transcript
from wordspan.formats.registry import FORMATS, as_bytes

WORD_S, PAUSE_S = 0.3, 0.1


def typed(*turns, language="en", **fields):
    """Each turn is `"A: its words"`. A word that ends in `~` is doubted."""
    words = []
    for turn in turns:
        speaker, _, text = turn.partition(": ")
        for word in text.split():
            start = round(len(words) * (WORD_S + PAUSE_S), 3)
            times = {"start": start, "end": round(start + WORD_S, 3)}
            confidence = 0.3 if word.endswith("~") else 0.99
            words.append(
                times | {"word": word.rstrip("~"), "speaker": speaker, "confidence": confidence}
            )
    duration = round(len(words) * (WORD_S + PAUSE_S), 3)
    known = {"words": words, "language": language, "duration": duration, "model": "a-model"}
    return Transcript.from_dict(known | fields)


def in_every_format(transcript, **layout):
    """All that the files hold, with a Word document unpacked."""
    for name in FORMATS:
        content = as_bytes(transcript.render(name, **layout))
        if zipfile.is_zipfile(io.BytesIO(content)):
            with zipfile.ZipFile(io.BytesIO(content)) as file:
                content = b"".join(map(file.read, file.namelist()))
        yield name, content.decode(errors="replace")
