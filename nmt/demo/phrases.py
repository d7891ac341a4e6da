"""Generates noun phrases whose determiner, adjective and noun agree in gender, number and case."""

from random import Random
from typing import Literal, NamedTuple

from nmt.demo.lexicon import NUMBERS, PEOPLE, Noun, NounCategory, Pair

Case = Literal["nominative", "accusative", "dative"]
Person = Literal["first", "third", "plural"]

_ARTICLES = {
    "nominative": {"m": "der", "f": "die", "n": "das", "plural": "die"},
    "accusative": {"m": "den", "f": "die", "n": "das", "plural": "die"},
    "dative": {"m": "dem", "f": "der", "n": "dem", "plural": "den"},
}
_STRONG_ENDINGS = {
    "nominative": {"m": "er", "f": "e", "n": "es", "plural": "e"},
    "accusative": {"m": "en", "f": "e", "n": "es", "plural": "e"},
    "dative": {"m": "em", "f": "er", "n": "em", "plural": "en"},
}
_THE, _A, _MY, _OUR = Pair("the", "der"), Pair("a", "ein"), Pair("my", "mein"), Pair("our", "unser")


class NounPhrase(NamedTuple):
    english: str
    german: str
    person: Person
    is_definite: bool


_PRONOUNS = [
    NounPhrase("I", "ich", "first", is_definite=True),
    NounPhrase("he", "er", "third", is_definite=True),
    NounPhrase("she", "sie", "third", is_definite=True),
    NounPhrase("we", "wir", "plural", is_definite=True),
]


def sample_subject(rng: Random) -> NounPhrase:
    """Return a pronoun or a nominative noun phrase, sampled with `rng`."""
    if rng.random() < 0.3:
        return rng.choice(_PRONOUNS)
    return sample_noun_phrase(rng, PEOPLE, "nominative")


def sample_noun_phrase(rng: Random, category: NounCategory, case: Case) -> NounPhrase:
    """Return a noun phrase of `category` in the grammatical `case`, sampled with `rng`."""
    is_plural = rng.random() < 0.35
    indefinite = _sample_numeral(rng) if is_plural else _A
    determiner = rng.choices([_THE, indefinite, _MY, _OUR], weights=[4, 4, 1, 1])[0]
    adjective = rng.choice(category.adjectives) if rng.random() < 0.5 else None
    return build_noun_phrase(determiner, adjective, rng.choice(category.nouns), case, is_plural)


def build_noun_phrase(
    determiner: Pair, adjective: Pair | None, noun: Noun, case: Case, is_plural: bool
) -> NounPhrase:
    """Return `determiner`, `adjective` and `noun` as a phrase, inflected for case and number."""
    inflection = "plural" if is_plural else noun.gender
    article, ending = _decline_determiner(determiner, case, inflection)
    english = [noun.english_plural if is_plural else noun.english]
    german = [_inflect_german_noun(noun, case, is_plural)]
    if adjective:
        english.insert(0, adjective.english)
        german.insert(0, adjective.german + ending)
    is_before_vowel = determiner == _A and english[0][0] in "aeiou"
    return NounPhrase(
        " ".join(["an" if is_before_vowel else determiner.english, *english]),
        " ".join([article, *german]),
        "plural" if is_plural else "third",
        is_definite=determiner in (_THE, _MY, _OUR),
    )


def _sample_numeral(rng: Random) -> Pair:
    digits = str(rng.randint(13, 99))
    return Pair(digits, digits) if rng.random() < 0.4 else rng.choice(NUMBERS)


def _decline_determiner(determiner: Pair, case: Case, inflection: str) -> tuple[str, str]:
    """Return the determiner and the adjective ending, which is strong if the former has none."""
    strong_ending = _STRONG_ENDINGS[case][inflection]
    weak_ending = (
        "en" if inflection == "plural" or case == "dative" or strong_ending == "en" else "e"
    )
    if determiner == _THE:
        return _ARTICLES[case][inflection], weak_ending
    is_number = determiner not in (_A, _MY, _OUR)
    uninflected_forms = [("nominative", "m"), ("nominative", "n"), ("accusative", "n")]
    if is_number or (case, inflection) in uninflected_forms:
        return determiner.german, strong_ending
    return determiner.german + strong_ending, weak_ending


def _inflect_german_noun(noun: Noun, case: Case, is_plural: bool) -> str:
    if not is_plural:
        return noun.german_plural if noun.is_weak and case != "nominative" else noun.german
    has_dative_n = case == "dative" and not noun.german_plural.endswith("n")
    return noun.german_plural + "n" if has_dative_n else noun.german_plural
