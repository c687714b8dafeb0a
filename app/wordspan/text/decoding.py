"""From the bytes of a user's file to its text, as a browser reads them."""

from pathlib import Path

import webencodings

from wordspan.errors import OptionError

MAX_FILE_MIB = 256  # So that a film, named by mistake, isn't read into memory.
REMEDY = "save it as UTF-8"


def decode_text(content: bytes | bytearray, name: str, option: str | None = None) -> str:
    """UTF-8, or the UTF-16 that a byte order mark declares. Every line then ends with LF.

    Nothing is guessed. `name` is what an error calls the content.
    """
    try:
        text: str = webencodings.decode(content, webencodings.UTF8, errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        raise OptionError(f"{name} is not UTF-8, in line {line}; {REMEDY}.", option) from None
    if "\0" in text:  # UTF-16 without its mark passes for UTF-8, with these between its letters.
        raise OptionError(f"{name} holds NUL characters; {REMEDY}.", option)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text_file(path: Path, option: str) -> str:
    max_bytes = MAX_FILE_MIB << 20
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise OptionError(f"Can't read {path}: {error.strerror}.", option) from error
    if len(content) > max_bytes:
        raise OptionError(f"{path} is larger than {MAX_FILE_MIB} MiB.", option)
    return decode_text(content, str(path), option)
