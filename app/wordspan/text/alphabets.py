"""The letters of each language."""

from unicodedata import name

LATIN = "abcdefghijklmnopqrstuvwxyz"
CYRILLIC = "абвгдежзийклмнопрстуфхцчшщьюя"
ALPHABETS = {
    language: LATIN + letters
    for language, letters in {
        "cs": "áčďéěíňóřšťúůýž", "da": "æøåé", "de": "äöüß", "en": "", "es": "áéíñóúü",
        "et": "äöõüšž", "fi": "äöåšž", "fr": "àâæçéèêëîïôœùûüÿ", "hr": "čćđšž",
        "hu": "áéíóöőúüű", "it": "àèéìòóù", "lt": "ąčęėįšųūž", "lv": "āčēģīķļņšūž",
        "mt": "àċèġħìòùż", "nl": "áéèëïóöü", "pl": "ąćęłńóśźż", "pt": "àáâãçéêíóôõú",
        "ro": "ăâîșşțţ", "sk": "áäčďéíĺľňóôŕšťúýž", "sl": "čšž", "sv": "åäöé",
    }.items()
} | {
    "bg": CYRILLIC + "ъѝ", "ru": CYRILLIC + "ёъыэ", "uk": CYRILLIC + "ґєії",
    "el": "αβγδεζηθικλμνξοπρσςτυφχψωάέήίόύώϊϋΐΰ",
}  # fmt: skip
SCRIPTS = ("LATIN", "CYRILLIC", "GREEK", "CJK", "HIRAGANA", "KATAKANA", "HANGUL", "ARABIC")


def script_of(char: str) -> str | None:
    return next((script for script in SCRIPTS if script in name(char, "")), None)
