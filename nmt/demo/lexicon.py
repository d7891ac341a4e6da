"""The vocabulary of the demo corpus, with the inflected forms that are not derived by rule."""

from typing import Literal, NamedTuple


class Pair(NamedTuple):
    english: str
    german: str


class Noun(NamedTuple):
    english: str
    english_plural: str
    gender: Literal["m", "f", "n"]
    german: str
    german_plural: str
    # A weak noun takes its plural's ending outside the nominative: der Junge, den Jungen.
    is_weak: bool = False


class NounCategory(NamedTuple):
    """Nouns that are valid objects of the same verbs, and the adjectives that can modify them."""

    nouns: list[Noun]
    adjectives: list[Pair]


class VerbForms(NamedTuple):
    infinitive: str
    third_person: str
    participle: str


class Verb(NamedTuple):
    english: VerbForms
    german: VerbForms
    accusative: NounCategory | None = None
    dative: NounCategory | None = None


def _parse_pairs(words: str) -> list[Pair]:
    return [Pair(*word.split(":")) for word in words.split()]


def _parse_verb(
    english: str,
    german: str,
    accusative: NounCategory | None = None,
    dative: NounCategory | None = None,
) -> Verb:
    return Verb(VerbForms(*english.split()), VerbForms(*german.split()), accusative, dative)


PEOPLE = NounCategory(
    [
        Noun("man", "men", "m", "Mann", "Männer"),
        Noun("woman", "women", "f", "Frau", "Frauen"),
        Noun("child", "children", "n", "Kind", "Kinder"),
        Noun("girl", "girls", "n", "Mädchen", "Mädchen"),
        Noun("boy", "boys", "m", "Junge", "Jungen", is_weak=True),
        Noun("student", "students", "m", "Student", "Studenten", is_weak=True),
        Noun("teacher", "teachers", "m", "Lehrer", "Lehrer"),
        Noun("doctor", "doctors", "m", "Arzt", "Ärzte"),
        Noun("friend", "friends", "m", "Freund", "Freunde"),
        Noun("guest", "guests", "m", "Gast", "Gäste"),
        Noun("sister", "sisters", "f", "Schwester", "Schwestern"),
        Noun("aunt", "aunts", "f", "Tante", "Tanten"),
    ],
    _parse_pairs("young:jung tired:müd happy:glücklich clever:klug polite:höflich little:klein"),
)
ANIMALS = NounCategory(
    [
        Noun("dog", "dogs", "m", "Hund", "Hunde"),
        Noun("bird", "birds", "m", "Vogel", "Vögel"),
        Noun("cat", "cats", "f", "Katze", "Katzen"),
        Noun("goat", "goats", "f", "Ziege", "Ziegen"),
        Noun("horse", "horses", "n", "Pferd", "Pferde"),
        Noun("sheep", "sheep", "n", "Schaf", "Schafe"),
    ],
    _parse_pairs("black:schwarz white:weiß hungry:hungrig old:alt big:groß small:klein"),
)
THINGS = NounCategory(
    [
        Noun("ball", "balls", "m", "Ball", "Bälle"),
        Noun("chair", "chairs", "m", "Stuhl", "Stühle"),
        Noun("key", "keys", "m", "Schlüssel", "Schlüssel"),
        Noun("bag", "bags", "f", "Tasche", "Taschen"),
        Noun("lamp", "lamps", "f", "Lampe", "Lampen"),
        Noun("bottle", "bottles", "f", "Flasche", "Flaschen"),
        Noun("bicycle", "bicycles", "n", "Fahrrad", "Fahrräder"),
        Noun("shirt", "shirts", "n", "Hemd", "Hemden"),
    ],
    _parse_pairs("red:rot blue:blau green:grün new:neu old:alt expensive:teur small:klein"),
)
TEXTS = NounCategory(
    [
        Noun("letter", "letters", "m", "Brief", "Briefe"),
        Noun("story", "stories", "f", "Geschichte", "Geschichten"),
        Noun("book", "books", "n", "Buch", "Bücher"),
        Noun("poem", "poems", "n", "Gedicht", "Gedichte"),
    ],
    _parse_pairs("long:lang short:kurz funny:lustig sad:traurig new:neu"),
)
FOOD = NounCategory(
    [
        Noun("apple", "apples", "m", "Apfel", "Äpfel"),
        Noun("cake", "cakes", "m", "Kuchen", "Kuchen"),
        Noun("pear", "pears", "f", "Birne", "Birnen"),
        Noun("potato", "potatoes", "f", "Kartoffel", "Kartoffeln"),
        Noun("egg", "eggs", "n", "Ei", "Eier"),
    ],
    _parse_pairs("fresh:frisch warm:warm cold:kalt big:groß small:klein"),
)

VERBS = [
    _parse_verb("sleep sleeps slept", "schlafen schläft geschlafen"),
    _parse_verb("sing sings sung", "singen singt gesungen"),
    _parse_verb("work works worked", "arbeiten arbeitet gearbeitet"),
    _parse_verb("wait waits waited", "warten wartet gewartet"),
    _parse_verb("see sees seen", "sehen sieht gesehen", ANIMALS),
    _parse_verb("hear hears heard", "hören hört gehört", ANIMALS),
    _parse_verb("draw draws drawn", "zeichnen zeichnet gezeichnet", ANIMALS),
    _parse_verb("visit visits visited", "besuchen besucht besucht", PEOPLE),
    _parse_verb("meet meets met", "treffen trifft getroffen", PEOPLE),
    _parse_verb("buy buys bought", "kaufen kauft gekauft", THINGS),
    _parse_verb("find finds found", "finden findet gefunden", THINGS),
    _parse_verb("carry carries carried", "tragen trägt getragen", THINGS),
    _parse_verb("read reads read", "lesen liest gelesen", TEXTS),
    _parse_verb("write writes written", "schreiben schreibt geschrieben", TEXTS),
    _parse_verb("eat eats eaten", "essen isst gegessen", FOOD),
    _parse_verb("help helps helped", "helfen hilft geholfen", dative=PEOPLE),
    _parse_verb("thank thanks thanked", "danken dankt gedankt", dative=PEOPLE),
    _parse_verb("give gives given", "geben gibt gegeben", FOOD, PEOPLE),
    _parse_verb("show shows shown", "zeigen zeigt gezeigt", THINGS, PEOPLE),
    _parse_verb("send sends sent", "schicken schickt geschickt", TEXTS, PEOPLE),
]
REPORTING_VERBS = [
    _parse_verb("say says said", "sagen sagt gesagt"),
    _parse_verb("believe believes believed", "glauben glaubt geglaubt"),
    _parse_verb("hope hopes hoped", "hoffen hofft gehofft"),
]

NUMBERS = _parse_pairs(
    "two:zwei three:drei four:vier five:fünf six:sechs seven:sieben eight:acht nine:neun "
    "ten:zehn eleven:elf twelve:zwölf"
)
CONJUNCTIONS = _parse_pairs("because:weil although:obwohl if:wenn while:während")
TIMES = [
    Pair("today", "heute"),
    Pair("on Monday", "am Montag"),
    Pair("on Friday", "am Freitag"),
    Pair("in the evening", "am Abend"),
]
LOCATIONS = [
    Pair("in the garden", "im Garten"),
    Pair("in the park", "im Park"),
    Pair("in the kitchen", "in der Küche"),
    Pair("in the city", "in der Stadt"),
    Pair("at the station", "am Bahnhof"),
    Pair("behind the house", "hinter dem Haus"),
]
