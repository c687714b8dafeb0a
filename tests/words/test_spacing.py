import pytest

from support.tokens import tokens
from wordspan.words.word import group, restore_spaces


@pytest.mark.parametrize(
    ("pieces", "pause", "expected"),
    [
        ("eyes . it", True, "eyes. it"),
        ("eyes . It", False, "eyes. It"),
        ("why ? not", False, "why? not"),
        ("well , yes", False, "well, yes"),
        ("3 . 5", True, "3.5"),
        ("1 ,000", True, "1,000"),
        ("10 : 30", True, "10:30"),
        ("example . com", True, "example.com"),
        ("www . example . de", False, "www.example.de"),
        ("done . com pany", True, "done. company"),
        ("Ph . D .", False, "Ph.D."),
        ("U . S .", True, "U.S."),
        ("ASP . NET", False, "ASP.NET"),
    ],
)
def test_a_space_is_put_back_only_where_a_word_has_ended(pieces, pause, expected):
    _, words = group(restore_spaces(tokens(*pieces.split()), lambda *_: pause))
    assert " ".join(word.text for word in words) == expected
