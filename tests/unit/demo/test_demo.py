import subprocess
import sys

import pytest

from nmt.demo import generate_pairs, write_corpus
from nmt.demo.clauses import MODALS, PERFECT, Clause
from nmt.demo.lexicon import ANIMALS, FOOD, PEOPLE, VERBS, Pair
from nmt.demo.phrases import build_noun_phrase
from nmt.errors import NmtError

NOUNS = {noun.english: noun for noun in PEOPLE.nouns + ANIMALS.nouns + FOOD.nouns}
VERBS_BY_INFINITIVE = {verb.english.infinitive: verb for verb in VERBS}
THE, A, OUR = Pair("the", "der"), Pair("a", "ein"), Pair("our", "unser")
TWO, OLD = Pair("two", "zwei"), Pair("old", "alt")


@pytest.mark.parametrize(
    ("determiner", "noun", "is_plural", "expected"),
    [
        (THE, "dog", False, "der alte Hund, den alten Hund, dem alten Hund"),
        (THE, "cat", False, "die alte Katze, die alte Katze, der alten Katze"),
        (THE, "horse", False, "das alte Pferd, das alte Pferd, dem alten Pferd"),
        (THE, "man", True, "die alten Männer, die alten Männer, den alten Männern"),
        (A, "boy", False, "ein alter Junge, einen alten Jungen, einem alten Jungen"),
        (A, "cat", False, "eine alte Katze, eine alte Katze, einer alten Katze"),
        (OUR, "horse", False, "unser altes Pferd, unser altes Pferd, unserem alten Pferd"),
        (OUR, "cat", True, "unsere alten Katzen, unsere alten Katzen, unseren alten Katzen"),
        (TWO, "dog", True, "zwei alte Hunde, zwei alte Hunde, zwei alten Hunden"),
    ],
)
def test_noun_phrase_declension(determiner, noun, is_plural, expected):
    cases = ["nominative", "accusative", "dative"]
    phrases = [build_noun_phrase(determiner, OLD, NOUNS[noun], case, is_plural) for case in cases]
    assert ", ".join(phrase.german for phrase in phrases) == expected


def test_german_verb_position_depends_on_clause_type():
    clause = Clause(
        build_noun_phrase(THE, None, NOUNS["woman"], "nominative", is_plural=False),
        VERBS_BY_INFINITIVE["eat"],
        PERFECT,
        accusative=build_noun_phrase(A, None, NOUNS["apple"], "accusative", is_plural=False),
    )
    assert clause.render_statement() == (
        "the woman has eaten an apple",
        "die Frau hat einen Apfel gegessen",
    )
    assert clause.render_question() == (
        "has the woman eaten an apple",
        "hat die Frau einen Apfel gegessen",
    )
    assert clause.render_subordinate().german == "die Frau einen Apfel gegessen hat"


def test_verb_agrees_with_subject():
    child, children = (
        build_noun_phrase(THE, None, NOUNS["child"], "nominative", n) for n in (0, 1)
    )
    assert Clause(child, VERBS_BY_INFINITIVE["sleep"]).render_question() == (
        "does the child sleep",
        "schläft das Kind",
    )
    assert Clause(children, VERBS_BY_INFINITIVE["sleep"], MODALS[0]).render_statement() == (
        "the children can sleep",
        "die Kinder können schlafen",
    )


def test_generate_pairs_is_determined_by_seed():
    assert generate_pairs(50, seed=1) == generate_pairs(80, seed=1)[:50]
    assert generate_pairs(50, seed=1) != generate_pairs(50, seed=2)


def test_write_corpus_is_idempotent_and_test_split_is_disjoint(tmp_path):
    subprocess.run([sys.executable, "-m", "nmt.demo", tmp_path], check=True, timeout=60)
    write_corpus(tmp_path)
    for language in ("en", "de"):
        train, valid, test = (
            (tmp_path / f"{split}.{language}").read_text("utf-8").splitlines()
            for split in ("train", "valid", "test")
        )
        assert (len(train), len(valid), len(test)) == (20_000, 200, 500)
        assert not set(test) & set(train + valid)


def test_write_corpus_does_not_overwrite_different_file(tmp_path):
    (tmp_path / "train.de").write_text("Mein Korpus\n")
    with pytest.raises(NmtError, match=r"train\.de exists and differs from the demo file"):
        write_corpus(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["Mein Korpus\n"]
