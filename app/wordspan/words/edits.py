"""Changing a word's mark or capital. An edit goes into its tokens too, which must spell it."""

from dataclasses import replace

from wordspan.words.word import TimedWord


def with_mark(word: TimedWord, mark: str, replaced: int = 0) -> TimedWord:
    """With `mark` in place of its last `replaced` characters."""
    tokens, stem = list(word.tokens), word.text[: len(word.text) - replaced]
    while len(tokens) > 1:
        last = tokens[-1].text.strip()
        if len(last) > replaced or last == stem:
            break
        replaced -= len(last)
        tokens.pop()
    text = tokens[-1].text.rstrip()
    tokens[-1] = replace(tokens[-1], text=text[: len(text) - replaced])
    added = replace(word.tokens[-1], text=mark, kind="punctuation")
    return replace(word, text=stem + mark, tokens=(*tokens, added))


def with_initial(word: TimedWord, *, upper: bool) -> TimedWord:
    initial = next((char for char in word.text if char.isalnum()), "")
    wanted, tokens = initial.title() if upper else initial.lower(), list(word.tokens)
    index = next(index for index, token in enumerate(tokens) if initial in token.text)
    tokens[index] = replace(tokens[index], text=tokens[index].text.replace(initial, wanted, 1))
    return replace(word, text=word.text.replace(initial, wanted, 1), tokens=tuple(tokens))
