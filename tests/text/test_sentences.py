import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordspan.text.sentences import WORDS_AHEAD, ends_sentence, sentence_ends


def marked(text, language):
    """With a bar after each sentence's end, but for the last word's."""
    words = text.split()
    ends = sentence_ends(words, language)
    return " ".join(f"{w} |" if end else w for w, end in zip(words, ends, strict=True)).rstrip(" |")


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", 'Go. | Why? | "Now!" | So, yes'),
        ("en", "We met Douglas. | so did I. | then we left"),
        ("en", "It takes approx. ten days."),
        ("en", '"Really?" she asked. | "Really?" | He nodded.'),
        ("en", "Pens, ink etc. and paper etc. | Then more."),
        ("en", "He joined Acme Inc. last spring."),
        ("en", "It is mine... or yours... | Who knows?"),
        ("en", "Capt. Reed left on Jan. 5."),
        ("de", "Das kostet ca. zehn Euro."),
        ("de", "Nimm z. B. Äpfel, d. h. Obst."),
        ("de", "Er kommt am 3. Oktober nach Haus. | dann geht er."),
        (None, "Das kostet ca. zehn Euro, z. B. heute."),
        ("de", "Es sind evtl. zehn, ggf. max. zwölf, inkl. der sog. neuen."),
        ("es", "Son p. ej. diez euros."),
        ("fr", "Il coûte env. dix euros, p. ex. ici."),
        ("en", "See fig. three, incl. notes. | Ten days max. | Then go."),
        ("fr", "« Vous venez ? » | Puis il part."),
        ("ja", "はい。 | いいえ"),
    ],
)
def test_where_sentences_end(language, text):
    assert marked(text.replace("| ", ""), language) == text


@pytest.mark.parametrize(
    ("word", "ends"),
    [("over.", True), ('"Why?"', True), ("etc.", True), ("Dr.", False), ("so,", False)],
)
def test_a_word_alone_is_judged_by_its_spelling(word, ends):
    assert ends_sentence(word) == ends


WORDS = ["so", "We", "Reed", "5", "3.", "Jan.", "z.", "B.", "etc.", "end.", "?", "»", "-", "..."]


@given(st.lists(st.sampled_from(WORDS), max_size=8), st.sampled_from(["en", "de", None]))
def test_no_end_depends_on_words_further_ahead(words, language):
    """So a stream may close a segment before it has the rest."""
    whole = sentence_ends(words, language)
    for count in range(WORDS_AHEAD, len(words)):
        settled = count - WORDS_AHEAD
        assert sentence_ends(words[:count], language)[:settled] == whole[:settled]
