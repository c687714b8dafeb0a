"""The keywords in a prompt, which may be a glossary, a description, or the transcript so far."""

import re
from collections.abc import Iterator

from wordspan.options import MAX_KEYWORD_CHARS

PROMPT_CHARS = 4000  # The end of it. Whisper reads about a quarter as much.
SENTENCES, ITEMS = re.compile(r"[.?!:\n]\s+|\n"), re.compile(r"[,;]")
WORD = re.compile(r"[^\W_]+(?:[-.&][^\W_]+)*")
LIST_ITEMS, ITEM_WORDS = 3, 3
NAME_LETTERS, TERM_LETTERS = 5, 7  # A shorter name, such as Will or May, may be a plain word too.


def prompt_keywords(prompt: str) -> list[str]:
    sentences = SENTENCES.split(prompt[-PROMPT_CHARS:])
    small = {word for sentence in sentences for word in WORD.findall(sentence) if word.islower()}
    terms = (term for sentence in sentences for term in _terms(sentence))
    kept = (term for term in terms if term.islower() or term.lower() not in small)
    return list(dict.fromkeys(term for term in kept if len(term) <= MAX_KEYWORD_CHARS))


def _terms(sentence: str) -> Iterator[str]:
    items = [WORD.findall(item) for item in ITEMS.split(sentence)]
    is_list = len(items) >= LIST_ITEMS and max(map(len, items)) <= ITEM_WORDS
    is_list = is_list or (len(items) < LIST_ITEMS and max(map(len, items)) == 1)
    for index, word in enumerate(WORD.findall(sentence)):
        if word.isupper() and (sentence.isupper() and not is_list):
            continue  # Text in capitals tells nothing.
        has_own_case = any(map(str.isupper, word[1:]))  # As "AWS" and "iPhone" have.
        is_name = word[0].isupper() and (index > 0 or is_list) and len(word) >= NAME_LETTERS
        # In prose, even a long word does harm: "conscience" displaces a spoken "consciences".
        is_term = is_list and word.islower() and len(word) >= TERM_LETTERS
        if has_own_case or is_name or is_term:
            yield word
