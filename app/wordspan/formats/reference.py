"""Reading the text that is to be aligned, which may be plain or subtitles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wordspan.errors import OptionError
from wordspan.formats.cue_file import is_subtitles, read_cues
from wordspan.formats.document import squeezed
from wordspan.formats.speaker_labels import Line, is_script, without_labels
from wordspan.options import MAX_NAME_CHARS
from wordspan.text.characters import check_encodable
from wordspan.text.spelling import is_spoken

MAX_TEXT_CHARS = 1_000_000  # About twenty hours of reading.
QUOTED_CHARS = 60
BYTE_ORDER_MARK = "\ufeff"


@dataclass(frozen=True)
class Reference:
    text: str
    """One line with single spaces, so that its layout changes no word."""
    source_text: str | None
    """With its lines, if it has several, or as the subtitles that it was."""
    turns: Sequence[tuple[int, str]] = ()
    """Each speaker that is named, after so many of the text's characters, spaces aside."""
    has_labels: bool = False
    """They are still in the text, as words."""

    @property
    def word_count(self) -> int:
        """By its spaces alone, and so at the least."""
        return self.text.count(" ") + 1


def read_reference(given: str, *, with_speakers: bool = False) -> Reference:
    """Refuses what is no text. `with_speakers` takes its labels for speakers, and not for words."""
    source = _checked(given)
    has_cues = is_subtitles(source.lstrip())
    lines = _lines_of_cues(source) if has_cues else _plain_lines(source)
    has_labels = not with_speakers and is_script(lines)
    lines = without_labels(lines) if with_speakers else lines
    turns = tuple(_turns(lines)) if with_speakers else ()
    rows = [line.text for line in lines if line.text]
    text, source = " ".join(rows), source.strip() if has_cues else "\n".join(rows)
    if not any(map(is_spoken, text)):
        cause = "has no letters or digits" if text else "is empty"
        raise OptionError(f"The text {cause}; there are no words to align.", "text")
    if with_speakers and not turns:
        message = 'speakers=text needs lines that start with a label, such as "Ann:", or voices.'
        raise OptionError(message, "speakers")
    return Reference(text, None if source == text else source, turns, has_labels)


def _checked(given: str) -> str:
    """With line feeds for all line ends."""
    if len(given) > MAX_TEXT_CHARS:
        message = f"The text has more than {MAX_TEXT_CHARS} characters; align it in parts."
        raise OptionError(message, "text")
    if "\0" in given:
        raise OptionError("The text holds NUL characters; save it as plain UTF-8.", "text")
    source = check_encodable(given, "text").replace(BYTE_ORDER_MARK, "")
    return source.replace("\r\n", "\n").replace("\r", "\n")


def _plain_lines(source: str) -> list[Line]:
    return [Line(" ".join(row.split())) for row in source.splitlines() if row.strip()]


def _lines_of_cues(source: str) -> list[Line]:
    file = read_cues(source.strip())
    if file.fault:
        offset, complaint = file.fault
        offset += len(source) - len(source.lstrip())
        number = source.count("\n", 0, offset) + 1
        line = source[offset : offset + QUOTED_CHARS].partition("\n")[0]
        raise OptionError(f"In the subtitles, line {number} ({line!r}) {complaint}.", "text")
    return [line for cue in file.cues for line in cue.content.lines]


def _turns(lines: Sequence[Line]) -> Iterator[tuple[int, str]]:
    chars = 0
    for line in lines:
        if line.speaker:
            yield chars, line.speaker[:MAX_NAME_CHARS].strip()
        chars += len(squeezed(line.text))
