"""Words without the marks around them."""

from unicodedata import category

from wordspan.words.characters import SPOKEN_SIGNS

KEPT = SPOKEN_SIGNS + "%‰[]"  # Per cent is said, and square brackets hold a speaker's mark.


def bare(word: str) -> str:
    """Marks inside a word stay, as in "don't" and "3.5", and so does a word that is all marks."""
    said = [i for i, char in enumerate(word) if category(char)[0] != "P" or char in KEPT]
    if not said:
        return word
    is_sign = said[0] > 0 and word[said[0] - 1] in "-." and word[said[0]].isdigit()
    return word[said[0] - is_sign : said[-1] + 1]
