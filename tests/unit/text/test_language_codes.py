import pycountry
import pytest

from nmt.text.languages import get_base_language, is_known_language, is_same_language

# Codes in one group match each other, and no code of another group.
GROUPS = [
    ["zh", "zh-CN", "zh_Hans", "zh_SG", "zho", "cmn", "zh-Hans-TW", "Chinese"],
    ["zh_TW", "zh-HK", "zh-Hant", "zh-rTW", "zho_Hant"],
    ["de", "de@formal", "de_AT", "deu", "ger", "DE-de", "de_DE.UTF-8", "de-1996", "German"],
    ["no", "nb", "nb_NO", "nor", "nob"],
    ["nn"],
    ["sr", "sr-Cyrl", "sr_RS", "sr@ijekavian"],
    ["sr-Latn", "sr@latin", "sr_RS.UTF-8@latin", "sr@ijekavianlatin", "sh"],
    ["pt", "pt-BR", "pt_PT"],
    ["es", "es-419"],
    ["sw", "swa", "swh"],
    ["he", "iw"],
    ["nah", "nah_Latn"],
    ["source", "Source"],
    ["target"],
    [""],
]


def test_codes_match_by_language_and_script():
    codes = [(index, code) for index, group in enumerate(GROUPS) for code in group]
    mismatches = [
        (first, second)
        for first_index, first in codes
        for second_index, second in codes
        if is_same_language(first, second) != (first_index == second_index)
    ]
    assert mismatches == []


@pytest.mark.parametrize(
    ("code", "expected"),
    [("deu", "de"), ("de-AT", "de"), ("zh_TW", "zh"), ("sr@latin", "sr"), ("hch", "hch")],
)
def test_base_language(code, expected):
    assert get_base_language(code) == expected


def test_every_iso_639_3_code_is_known():
    codes = {language.alpha_3 for language in pycountry.languages} - {"und"}
    assert [code for code in codes | {"nah"} if not is_known_language(code)] == []
    assert not any(map(is_known_language, ["und", "xx", "qqq", "source", ""]))


def test_three_letter_codes_match_their_two_letter_codes():
    languages = [language for language in pycountry.languages if hasattr(language, "alpha_2")]
    assert [x.alpha_3 for x in languages if not is_same_language(x.alpha_3, x.alpha_2)] == []
