"""Reading the text that is to be aligned, which may be plain or subtitles."""

from dataclasses import dataclass

from wordspan.errors import OptionError
from wordspan.formats.cue_text import is_subtitles, read_cues
from wordspan.text.characters import check_encodable
from wordspan.text.spelling import is_spoken

MAX_TEXT_CHARS = 1_000_000  # About twenty hours of reading.
BYTE_ORDER_MARK = "\ufeff"


@dataclass(frozen=True)
class Reference:
    text: str
    """One line with single spaces, so that its layout changes no word."""
    source_text: str | None
    """With its lines, if it has several, or as the subtitles that it was."""


def read_reference(given: str) -> Reference:
    """Refuses what is no text."""
    if len(given) > MAX_TEXT_CHARS:
        message = f"The text has more than {MAX_TEXT_CHARS} characters; align it in parts."
        raise OptionError(message, "text")
    if "\0" in given:
        raise OptionError("The text holds NUL characters; save it as plain UTF-8.", "text")
    source = check_encodable(given, "text").replace(BYTE_ORDER_MARK, "")
    source = "\n".join(source.strip().splitlines())
    if is_subtitles(source):
        line = " ".join(cue.text for cue in read_cues(source) if cue.text)
    else:
        source = "\n".join(" ".join(row.split()) for row in source.split("\n") if row.strip())
        line = source.replace("\n", " ")
    if not any(map(is_spoken, line)):
        cause = "has no letters or digits" if line else "is empty"
        raise OptionError(f"The text {cause}; there are no words to align.", "text")
    return Reference(line, None if source == line else source)
