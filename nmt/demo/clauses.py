"""Generates clauses. English verbs are adjacent; a German verb is first, second or last."""

from dataclasses import dataclass
from random import Random

from nmt.demo.lexicon import LOCATIONS, VERBS, Pair, Verb
from nmt.demo.phrases import NounPhrase, Person, sample_noun_phrase, sample_subject

Auxiliary = dict[Person, Pair]


def _parse_auxiliary(english: str, german: str) -> Auxiliary:
    first, third, plural = map(Pair, english.split(), german.split())
    return {"first": first, "third": third, "plural": plural}


PERFECT = _parse_auxiliary("have has have", "habe hat haben")
MODALS = [
    _parse_auxiliary("can can can", "kann kann können"),
    _parse_auxiliary("must must must", "muss muss müssen"),
    _parse_auxiliary("will will will", "werde wird werden"),
    _parse_auxiliary("should should should", "sollte sollte sollten"),
]


@dataclass(frozen=True)
class Clause:
    subject: NounPhrase
    verb: Verb
    auxiliary: Auxiliary | None = None
    accusative: NounPhrase | None = None
    dative: NounPhrase | None = None
    location: Pair | None = None

    def render_statement(self) -> Pair:
        """Return the clause in declarative order, with the German finite verb second."""
        german = _join_words(
            self.subject.german, self._finite_verb.german, self._german_complements
        )
        return Pair(self._english, german)

    def render_inverted(self) -> Pair:
        """Return the clause as it follows a fronted phrase: German verb, then subject."""
        german = _join_words(
            self._finite_verb.german, self.subject.german, self._german_complements
        )
        return Pair(self._english, german)

    def render_subordinate(self) -> Pair:
        """Return the clause in subordinate order, with the German finite verb last."""
        german = _join_words(
            self.subject.german, self._german_complements, self._finite_verb.german
        )
        return Pair(self._english, german)

    def render_question(self) -> Pair:
        """Return the clause as a yes-no question, with the finite verb first."""
        do = "does" if self.subject.person == "third" else "do"
        auxiliary = self._finite_verb.english if self.auxiliary else do
        english = _join_words(
            auxiliary,
            self.subject.english,
            self._non_finite_verb.english,
            self._english_complements,
        )
        return Pair(english, self.render_inverted().german)

    @property
    def _finite_verb(self) -> Pair:
        english, german = self.verb.english, self.verb.german
        present: Auxiliary = {
            "first": Pair(english.infinitive, german.infinitive.removesuffix("n")),
            "third": Pair(english.third_person, german.third_person),
            "plural": Pair(english.infinitive, german.infinitive),
        }
        return (self.auxiliary or present)[self.subject.person]

    @property
    def _non_finite_verb(self) -> Pair:
        if self.auxiliary is PERFECT:
            return Pair(self.verb.english.participle, self.verb.german.participle)
        return Pair(self.verb.english.infinitive, self.verb.german.infinitive)

    @property
    def _english(self) -> str:
        main_verb = self._non_finite_verb.english if self.auxiliary else ""
        return _join_words(
            self.subject.english, self._finite_verb.english, main_verb, self._english_complements
        )

    @property
    def _english_complements(self) -> str:
        objects = " to ".join(part.english for part in (self.accusative, self.dative) if part)
        return _join_words(objects, self.location.english if self.location else "")

    @property
    def _german_complements(self) -> str:
        """The order is definite objects, location, indefinite objects, non-finite verb."""
        objects = [part for part in (self.dative, self.accusative) if part]
        return _join_words(
            *(part.german for part in objects if part.is_definite),
            self.location.german if self.location else "",
            *(part.german for part in objects if not part.is_definite),
            self._non_finite_verb.german if self.auxiliary else "",
        )


def sample_clause(rng: Random) -> Clause:
    """Return a clause sampled with `rng`."""
    verb = rng.choice(VERBS)
    has_two_objects = verb.accusative and verb.dative
    return Clause(
        sample_subject(rng),
        verb,
        auxiliary=rng.choice([None, PERFECT, rng.choice(MODALS)]),
        accusative=sample_noun_phrase(rng, verb.accusative, "accusative")
        if verb.accusative
        else None,
        dative=sample_noun_phrase(rng, verb.dative, "dative") if verb.dative else None,
        location=rng.choice(LOCATIONS) if not has_two_objects and rng.random() < 0.35 else None,
    )


def _join_words(*parts: str) -> str:
    return " ".join(part for part in parts if part)
