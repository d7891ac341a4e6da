"""Ways in which people write a sentence, which must not change its translation."""

import re

# Each template has the sentence, or its translation, as `{}`.
WRAPPERS = [
    '"{}"',
    "“{}”",
    "„{}“",
    "« {} »",
    "({})",
    "[{}]",
    "**{}**",
    "_{}_",
    "<b>{}</b>",
    "\u202a{}\u202c",
]
LIST_MARKERS = [
    "1) {}",
    "a) {}",
    "(3) {}",
    "12. {}",
    "iv. {}",
    "- {}",
    "• {}",
    "> {}",
    "- [ ] {}",
    "## {}",
]
INVISIBLE_CHARACTERS = ["\xad", "&shy;", "\u200b", "\u200c", "\u200e", "\u200f", "\u2060", "\ufeff"]
SENTENCE_SEPARATORS = [" ", "  ", "\u200e ", "\u200b ", "\u200f "]
NUMBERS = [
    "17",
    "83",
    "412",
    "1999",
    "4831",
    "-5",
    "+12",
    "2.5",
    "5 000",
    "1 250 000",
    "555 0199",
    "1,250.75",
]


def insert_invisible_characters(sentence, generator):
    """Insert three invisible characters between letters of `sentence`."""
    offsets = [match.start() for match in re.finditer(r"(?<=[a-zA-Z]{2})(?=[a-zA-Z])", sentence)]
    for offset in sorted(generator.sample(offsets, min(3, len(offsets))), reverse=True):
        sentence = sentence[:offset] + generator.choice(INVISIBLE_CHARACTERS) + sentence[offset:]
    return sentence


def remove_invisible_characters(text):
    return re.sub("|".join(INVISIBLE_CHARACTERS), "", text)


def insert_number(sentence, number):
    """Add `number` before the final punctuation of the English `sentence`."""
    body = sentence.rstrip(".!?")
    return f"{body} with {number}{sentence[len(body) :]}"


def contains_number(text, number):
    """Return whether `text` has `number` whole, with a point or a comma as each separator."""
    pattern = re.sub(r"\\\.|,", "[.,]", re.escape(number))
    return bool(re.search(rf"(?<![\d+-])(?<!\d[.,]){pattern}(?![.,]?\d)", text))


def to_title_case(sentence):
    return re.sub(r"(?<!\S)\w", lambda match: match[0].upper(), sentence)


CASINGS = [str, str.upper, str.lower, to_title_case]


def find_composition_losses(translator, sources, generator):
    """Translate a line composed at random from `sources` and every kind of variant above.

    Returns the line and the translations if anything is lost, or else an empty list.
    """
    sentences = generator.sample(sources, generator.randint(1, 3))
    numbers = generator.sample(NUMBERS, generator.randint(0, min(2, len(sentences))))
    casing, separator = generator.choice(CASINGS), generator.choice(SENTENCE_SEPARATORS)
    inner_wrapper, marker = (
        generator.choice(["{}", *WRAPPERS]),
        generator.choice(["{}", *LIST_MARKERS]),
    )
    outer_templates = [*generator.sample(WRAPPERS, generator.randint(0, 2)), marker]

    def compose(texts):
        text = separator.join([inner_wrapper.format(texts[0]), *texts[1:]])
        for template in outer_templates:
            text = template.format(text)
        return text

    sentences[: len(numbers)] = map(insert_number, sentences, numbers)
    sentences = list(map(casing, sentences))
    line = compose([insert_invisible_characters(text, generator) for text in sentences])
    output, *plain = map(remove_invisible_characters, translator.translate([line, *sentences]))
    is_preserved = (
        output == remove_invisible_characters(compose(plain))
        and all(map(contains_number, plain, numbers))
        and all(text.isupper() == (casing is str.upper) for text in plain)
    )
    return [] if is_preserved else [line, output, *plain]
