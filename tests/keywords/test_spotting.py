"""Spotting, respelling and the greedy bonus, on made-up frames."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.frames import IDS, PIECES, frames, rendered
from support.invariants import check_invariants
from support.tokens import FRAME, assemble, tokens
from wordspan.keywords.bonus import KeywordBonus
from wordspan.keywords.respelling import respell
from wordspan.keywords.spotting import spot
from wordspan.keywords.tree import keyword_tree
from wordspan.text.readings import readings
from wordspan.text.spelling import fold


def decode(script, *keywords):
    log_probs, tree = frames(script), keyword_tree(keywords, None)
    return assemble(
        (
            0,
            respell(
                rendered(log_probs, spot(log_probs, log_probs.argmax(axis=1), tree, PIECES)), tree
            ),
        )
    )


def rewrite(texts, *keywords):
    return assemble((0, respell(tokens(*texts.split("|")), keyword_tree(keywords, None))))


def test_a_close_runner_up_wins_with_its_own_frames_and_probability():
    _, word, _ = decode("▁the _ ▁Kath _ rin|ryn:4 _ ▁sat", "KATHRYN").words
    assert (word.word, word.start_sample, word.end_sample) == ("KATHRYN", 2 * FRAME, 5 * FRAME)
    assert word.confidence == pytest.approx(math.sqrt(1 / (1 + math.exp(4))), abs=1e-4)


@pytest.mark.parametrize(
    ("script", "keyword", "text"),
    [
        ("▁Kath rin|ryn:12", "Kathryn", "Kathrin"),
        ("▁Kath rin|ryn:1 a", "Kathryn", "Kathrina"),
        ("▁a Kath rin|ryn:1", "Kathryn", "aKathrin"),
        ("▁Kath rin|ryn:1", "Kathryns", "Kathrin"),
        ("▁cat|▁mat:2", "mat", "cat"),
        ("▁cat _|▁today:1 ▁sat", "today", "cat sat"),
        ("▁Kath " + "_ " * 20 + "▁a|ryn:1", "Kathryn", "Kath a"),
        ("▁a ▁very", "Avery", "a very"),
    ],
    ids=["far", "head", "tail", "unfinished", "short", "silent", "paused", "two words"],
)
def test_a_keyword_that_the_frames_do_not_support_changes_nothing(script, keyword, text):
    assert decode(script, keyword).text == text


@pytest.mark.parametrize(
    ("script", "text"),
    [
        ("▁K a t h r u|y:9 n", "Kathryn"),
        ("▁K a t h r u|y:11 n", "Kathrun"),
        ("▁b|▁K:1 a r|t:1 _|h:1 _|r:1 _|y:0.5 n", "Kathryn"),
        ("▁b|▁K:2 a r|t:1 _|h:1 _|r:1 _|y:1 n", "barn"),
        ("▁K a r|t:0.2 _|h:0.2 _|r:0.2 e|y:0.2 n", "Karen"),
    ],
    ids=["unknown", "unknown and far", "a close word", "a word", "a name"],
)
def test_a_real_word_gives_way_only_to_a_close_keyword_and_a_real_name_to_none(script, text):
    assert decode(script, "Kathryn").text == text


def test_the_likelier_of_two_keywords_wins_and_a_phrase_beats_its_part():
    assert decode("▁Kath rin|ryn:1", "KATHRYN", "KATHRIN").text == "KATHRIN"
    assert decode("▁a|▁new:2 ▁York", "YORK", "New York").text == "New York"


def test_a_rare_character_is_spotted_in_bytes():
    assert decode("東 京 都|<0xE9>:1 _|<0xA7>:1 _|<0x85>:1", "東京駅").text == "東京駅"


@pytest.mark.parametrize(
    ("decoded", "keyword", "words"),
    [
        (" word| span|.", "Wordspan", "Wordspan."),
        (" new|york|,| yes", "New York", "New|York,|yes"),
        (" Zo|e|'|s", "Zoë", "Zoë's"),
        (" l|'|ely|see", "Élysée", "l'Élysée"),
        (" Sor|en", "Søren", "Søren"),
        (" A| W| S", "AWS", "AWS"),
        (" node|.|js", "Node.js", "Node.js"),
        (" wi|-|fi", "WiFi", "WiFi"),
        (" GP|T| four", "GPT-4", "GPT-4"),
        (" A|T| and| T", "AT&T", "AT&T"),
        (" acme| inc|.| Yes", "Acme Inc.", "Acme|Inc.|Yes"),
        (" ¿|que|?", "¿Qué?", "¿Qué?"),
        (" don|'|t", "Don", "don't"),
        (" in| Paris|.| Hilton", "Paris Hilton", "in|Paris.|Hilton"),
        (" C", "C++", "C"),
        (" so|.", "...", "so."),
    ],
)
def test_a_keyword_is_written_as_it_was_typed(decoded, keyword, words):
    assert [word.word for word in rewrite(decoded, keyword).words] == words.split("|")


def test_of_keywords_with_the_same_letters_the_nearest_is_written():
    assert rewrite(" résumé| resume", "resume", "résumé").text == "résumé resume"


def test_the_words_of_a_phrase_share_a_piece_that_holds_both():
    first, second = rewrite(" newyork", "New York").words
    assert (first.start_sample, second.end_sample) == (0, FRAME)
    assert first.end_sample == second.start_sample == round(FRAME * 3 / 7)


ODD = st.text("aAé 東.'-ʻ㎏\u0301&1ß", min_size=1, max_size=4)


@given(st.lists(ODD, max_size=8), st.lists(ODD.map(str.strip).filter(bool), min_size=1, max_size=4))
def test_respelling_keeps_the_invariants_and_invents_no_confidence(texts, keywords):
    keywords = (*keywords, "".join(texts[1:3]).upper().strip() or "a")
    answer = assemble((0, respell(tokens(*texts), keyword_tree(keywords, None))))
    check_invariants(answer.to_dict(), refined=False)
    assert all(word.confidence == 0.5 for word in answer.words)


@pytest.mark.parametrize(
    ("script", "chosen"),
    [
        ("▁the ▁Kath rin|ryn:2 ▁sat", "▁the ▁Kath ryn ▁sat"),
        ("▁Kath rin|ryn:5", "▁Kath rin"),
        ("▁cat|▁Kath:1 rin|ryn:1", "▁cat rin"),
        ("▁a Kath rin|ryn:1", "▁a Kath rin"),
    ],
)
def test_the_greedy_bonus_only_finishes_a_keyword_that_is_well_begun(script, chosen):
    bonus = KeywordBonus(keyword_tree(("Kathryn",), None), PIECES)
    assert [bonus.choose(row) for row in frames(script)] == [IDS[p] for p in chosen.split()]


@pytest.mark.parametrize(
    ("word", "language", "said"),
    [
        ("$20,", "en", "twenty dollars"),
        ("1984", "en", "nineteen eighty-four"),
        ("105", "en", "one hundred and five"),
        ("007", "en", "zero zero seven"),
        ("21st", "en", "twenty-first"),
        ("3.5%", "en", "three point five percent"),
        ("1.000.000", "de", "eine Million"),
        ("21", "fr", "vingt et une"),
        ("3人", "ja", "三人"),
    ],
)
def test_numerals_and_signs_are_read_out(word, language, said):
    assert fold(said) in map(fold, readings(word, language))


@given(st.text("0159٣²,.$%erst ", max_size=24), st.sampled_from(["en", "it", "ru", "mt", "xx"]))
def test_any_numeral_has_a_few_readings_and_the_first_is_as_typed(word, language):
    found = readings(word, language)
    assert found[0] == word
    assert len(found) <= 8


@pytest.mark.parametrize(
    ("decoded", "keyword", "written"),
    [
        (" Catherine,", "Kathryn", "Kathryn,"),
        (" Steven|'|s", "Stephen", "Stephen's"),
        (" Jon|'|s|.", "Mr John's", "John's."),
        (" Michael", "Michelle", "Michael"),
        (" Daniel", "Danielle", "Daniel"),
        (" Martin", "Morton", "Martin"),
        (" Michael", "Michel", "Michael"),
        (" Mitchell", "Michel", "Mitchell"),
        (" Jacques", "Jack", "Jacques"),
        (" Jack", "Jacques", "Jack"),
        (" May", "Mae", "May"),
        (" night", "Knight", "night"),
        (" Jean| de| venir| demain| chez| nous", "Gene", "Jean de venir demain chez nous"),
        (" Jeffrey", "Geoffrey Reed", "Geoffrey"),
        (" Marion", "Marina", "Marion"),
        (" Landon", "London", "Landon"),
        (" Antonio", "Antonia", "Antonio"),
        (" carter", "Karter", "carter"),
    ],
)
def test_a_name_that_sounds_like_a_keyword_takes_its_spelling(decoded, keyword, written):
    found = tokens(" Ask", *decoded.split("|"), probability=0.99)
    assert assemble((0, respell(found, keyword_tree((keyword,), None)))).text == f"Ask {written}"


def test_many_clients_lists_are_each_built_once():
    lists = [tuple(f"name {client} {letter}" for letter in "abcdef") for client in range(500)]
    trees = [keyword_tree(keywords, "en") for keywords in lists]
    assert all(keyword_tree(k, "en") is tree for k, tree in zip(lists, trees, strict=True))


@pytest.mark.parametrize(
    ("decoded", "probability", "keywords", "written"),
    [
        (" Razuma| Satin|.", 0.6, ["rosuvastatin"], "rosuvastatin."),
        (" Razuma| Satin|.", 0.95, ["rosuvastatin"], None),
        (" Hydra| Xazine", 0.6, ["hydralazine", "hydrakazine"], None),
        (" hydroxyzine", 0.6, ["hydralazine"], None),
        (" rose| of| satin", 0.6, ["rosuvastatin"], None),
    ],
)
def test_a_long_keyword_wins_over_unsure_non_words(decoded, probability, keywords, written):
    found = tokens(*decoded.split("|"), probability=probability)
    transcript = assemble((0, respell(found, keyword_tree(tuple(keywords), None))))
    assert transcript.text == (written or decoded.replace("|", "").strip())
    assert transcript.words[0].confidence <= probability
