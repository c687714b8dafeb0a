import pytest

from wordspan.keywords.prompt import prompt_keywords


@pytest.mark.parametrize(
    ("prompt", "keywords"),
    [
        ("ZyntriQix, Digique, GPT-4, kubectl", "ZyntriQix Digique GPT-4 kubectl"),
        ("Today Kathryn's team talks about AWS and angioplasty.", "Kathryn AWS"),
        ("Glossary: Aimee, Shawn, BBQ", "Glossary Aimee Shawn BBQ"),
        ("Hello, and welcome to my talk. Please sit down, Will.", ""),
        ("THIS IS ALL IN CAPITALS", ""),
        ("The Green Paper is green.", "Paper"),
        ("", ""),
    ],
)
def test_names_and_listed_terms_are_taken(prompt, keywords):
    assert prompt_keywords(prompt) == keywords.split()
