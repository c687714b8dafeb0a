import codecs

import pytest

from wordspan.errors import OptionError
from wordspan.text import decoding
from wordspan.text.decoding import decode_text, read_text_file

TEXT = "One line.\nÉté, 夏 and 🌞.\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_a_text_is_the_same_however_it_was_saved(mark, encoding, line_end):
    saved = mark + TEXT.replace("\n", line_end).encode(encoding)
    assert decode_text(saved, "The text") == TEXT


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("Summer\nété".encode("cp1252"), "is not UTF-8, in line 2"),
        ("夏".encode("shift-jis"), "is not UTF-8, in line 1"),
        ("Summer\n\nété".encode("utf-16")[:-1], "is not UTF-8, in line 3"),
        ("Summer".encode("utf-16-le"), "holds NUL characters"),
        ("Summer".encode("utf-32"), "holds NUL characters"),
    ],
)
def test_no_other_encoding_is_guessed(saved, cause):
    with pytest.raises(OptionError, match=f"^a.txt {cause}; save it as UTF-8") as refused:
        decode_text(saved, "a.txt", "text")
    assert refused.value.option == "text"


def test_a_file_that_is_missing_or_too_large_is_named(tmp_path, monkeypatch):
    path = tmp_path / "a.txt"
    with pytest.raises(OptionError, match=r"Can't read .*a\.txt: No such file"):
        read_text_file(path, "text")
    monkeypatch.setattr(decoding, "MAX_FILE_MIB", 1)
    path.write_bytes(b"a" * 2**20 + b"b")
    with pytest.raises(OptionError, match=r"a\.txt is larger than 1 MiB"):
        read_text_file(path, "text")
