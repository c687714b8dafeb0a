"""Reading the text that is to be aligned, which may be plain or subtitles."""

from dataclasses import dataclass

from wordspan.errors import OptionError
from wordspan.formats.cue_file import is_subtitles, read_cues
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

    @property
    def word_count(self) -> int:
        """By its spaces alone, and so at the least."""
        return self.text.count(" ") + 1


def read_reference(given: str) -> Reference:
    """Refuses what is no text."""
    if len(given) > MAX_TEXT_CHARS:
        message = f"The text has more than {MAX_TEXT_CHARS} characters; align it in parts."
        raise OptionError(message, "text")
    if "\0" in given:
        raise OptionError("The text holds NUL characters; save it as plain UTF-8.", "text")
    source = check_encodable(given, "text").replace(BYTE_ORDER_MARK, "")
    source = source.replace("\r\n", "\n").replace("\r", "\n")
    if is_subtitles(source.lstrip()):
        line = _spoken_in_cues(source)
        source = source.strip()
    else:
        source = "\n".join(" ".join(row.split()) for row in source.splitlines() if row.strip())
        line = source.replace("\n", " ")
    if not any(map(is_spoken, line)):
        cause = "has no letters or digits" if line else "is empty"
        raise OptionError(f"The text {cause}; there are no words to align.", "text")
    return Reference(line, None if source == line else source)


def _spoken_in_cues(source: str) -> str:
    file = read_cues(source.strip())
    if file.fault:
        offset, complaint = file.fault
        offset += len(source) - len(source.lstrip())
        number = source.count("\n", 0, offset) + 1
        line = source[offset : offset + QUOTED_CHARS].partition("\n")[0]
        raise OptionError(f"In the subtitles, line {number} ({line!r}) {complaint}.", "text")
    return " ".join(cue.content.spoken for cue in file.cues if cue.content.spoken)
