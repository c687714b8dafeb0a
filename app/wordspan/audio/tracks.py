"""Choosing among a file's audio tracks, and where the chosen one begins."""

from collections.abc import Sequence
from contextlib import suppress

import av
from av.container import InputContainer
from av.stream import Disposition
from langcodes import Language

from wordspan.audio.recording import Track
from wordspan.errors import AudioError, OptionError
from wordspan.text.language_names import language_code
from wordspan.warnings import Kind, TranscriptWarning

MAX_LISTED, MAX_LABEL_CHARS = 16, 40


def choose(
    container: InputContainer, track: Track
) -> tuple[av.AudioStream, list[TranscriptWarning]]:
    """The track, and a warning if the choice was not the caller's alone."""
    tracks = container.streams.audio
    if not tracks:
        raise AudioError("The file has no audio track.")
    candidates = [stream for number, stream in enumerate(tracks) if _fits(stream, number, track)]
    if not candidates:
        message = f"The file has no audio track {track!r}. It has: {_listed(tracks)}."
        raise OptionError(message, "track")
    # As players do. A track that can't be decoded is the last resort.
    chosen = max(candidates, key=lambda s: (s.codec_context is not None, _is_default(s)))
    if len(candidates) == 1:
        return chosen, []
    facts = {"count": len(tracks), "tracks": _listed(tracks), "used": tracks.index(chosen)}
    return chosen, [TranscriptWarning(Kind.OTHER_TRACKS, facts=facts)]


def offset_s(container: InputContainer, stream: av.AudioStream, first: av.AudioFrame) -> float:
    """How long another stream, such as the picture, has run before this one's first sample."""
    if None in (container.start_time, stream.start_time) or not stream.time_base:
        return 0.0
    origin_s = max((container.start_time or 0) / av.time_base, 0)
    # A first frame that is later than its own stream only shows the codec's delay.
    if round((stream.start_time or 0) * stream.time_base - origin_s, 3) <= 0:
        return 0.0
    return round(max((first.time or 0) - origin_s, 0.0), 3)


def _fits(stream: av.AudioStream, number: int, track: Track) -> bool:
    if not isinstance(track, str):
        return track in (None, number)
    return _language(stream.language or "und") == _language(track)


def _language(tag: str) -> str | None:
    """Files use ISO 639-2, in which French is both `fra` and `fre`."""
    code = language_code(tag)
    with suppress(ValueError):
        return Language.get(code or "und").language
    return code


def _is_default(stream: av.AudioStream) -> bool:
    return bool(stream.disposition & Disposition.default)


def _listed(tracks: Sequence[av.AudioStream]) -> str:
    labels = [_label(number, stream) for number, stream in enumerate(tracks[:MAX_LISTED])]
    return ", ".join(labels) + f" and {len(tracks) - MAX_LISTED} more" * (len(tracks) > MAX_LISTED)


def _label(number: int, stream: av.AudioStream) -> str:
    """As in `track 1 (fra, 'Commentary')`."""
    language = "".join(filter(str.isprintable, stream.language or "und"))[:MAX_LABEL_CHARS]
    title = stream.metadata.get("title", "")[:MAX_LABEL_CHARS]
    facts = [language] * (language != "und") + [repr(title)] * bool(title)
    return f"track {number}" + f" ({', '.join(facts)})" * bool(facts)
