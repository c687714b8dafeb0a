"""The output formats. A writer takes a transcript and returns text."""

import json
from collections.abc import Callable

from wordspan.words.characters import visible
from wordspan.words.subtitles import to_srt, to_vtt
from wordspan.words.transcript import Transcript

WRITERS: dict[str, Callable[[Transcript], str]] = {
    "text": lambda transcript: f"{visible(transcript.text)}\n",
    "json": lambda transcript: json.dumps(transcript.to_dict(), ensure_ascii=False) + "\n",
    "srt": lambda transcript: to_srt(transcript.words, transcript.offset),
    "vtt": lambda transcript: to_vtt(transcript.words, transcript.offset),
}
SUFFIXES = {name: name for name in WRITERS} | {"text": "txt"}
SUBTITLE_FORMATS = {
    "srt": (to_srt, "application/x-subrip; charset=utf-8"),
    "vtt": (to_vtt, "text/vtt; charset=utf-8"),
}
"""Those that need only the words and the offset, with their media types."""
