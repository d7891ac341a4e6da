"""A glossary: finding its source terms in a line, and their target terms in a translation."""

import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

import regex

from nmt.errors import UsageError
from nmt.text.casing import capitalize_term
from nmt.text.normalization import normalize_line
from nmt.text.placeholders.copy_through import find_codes
from nmt.text.placeholders.markup import find_markup
from nmt.text.placeholders.spans import MARKUP_FILL, Role, Span, find_spans, make_view, merge_spans

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\uff70\u0e00-\u109f\u1780-\u17ff]"
_SPACED = rf"[\w--{_UNSPACED}]"
# Terms start and end at token boundaries. A token is a word, such as "t-shirt" or "can't", or one
# character of a script without spaces.
_TOKEN = regex.compile(
    rf"{_SPACED}++(?:[-\u2010\u2011]{_SPACED}++|['\u2019]t\b)*+|\S\p{{M}}*+", regex.V1
)
_TWO_WORD_CHARACTERS = regex.compile(_SPACED * 2, regex.V1)
_CONTROL = regex.compile(r"[\p{Cc}\p{Cs}]")
_ASCII_PUNCTUATION = str.maketrans("\u2019\u2010\u2011", "'--")


class Glossary:
    def __init__(self, terms: Mapping[str, str]) -> None:
        """`terms` maps each source term to the target term that its translation must contain."""
        # Case-folded tokens -> source spelling -> target term.
        self._entries: dict[tuple[str, ...], dict[str, str]] = {}
        self._token_counts: dict[str, set[int]] = {}  # By first token.
        self.targets: list[str] = []
        for entry in terms.items():
            source, target = (_normalize_term(term, entry) for term in entry)
            source = normalize_line(source, source).text or source
            key = _make_key(source)
            self._entries.setdefault(key, {})[_get_spelling(source)] = target
            self._token_counts.setdefault(key[0], set()).add(len(key))
            self.targets.append(target)

    def find_terms(self, line: str) -> list[Span]:
        """Return the source terms in `line`, each with its target term as the replacement.

        Of overlapping terms, the longest is kept. No term is part of a tag, an address or a code.
        Inline tags between a term's words become part of its replacement.
        """
        if self._token_counts.keys().isdisjoint(_make_key(f"{line} {line.replace('_', ' ')}")):
            return []
        spans = find_spans(line)
        spans = merge_spans(spans, find_markup(line, make_view(line, spans)))
        spans = merge_spans(spans, find_codes(make_view(line, spans)))
        tags = [span for span in spans if span.role in (Role.OPEN, Role.CLOSE)]
        text = make_view(line, tags).replace(MARKUP_FILL, " ")
        is_used, terms = bytearray(len(line)), []
        for term in sorted(self._find_occurrences(text), key=lambda term: term.start - term.end):
            if not any(is_used[term.start : term.end]) and _contains_whole_spans(term, spans):
                is_used[term.start : term.end] = b"\1" * (term.end - term.start)
                terms.append(_include_tags(term, line, tags))
        return sorted(terms)

    def _find_occurrences(self, line: str) -> Iterator[Span]:
        tokens = list(_TOKEN.finditer(line))
        words = [_fold_case(token[0]) for token in tokens]
        for index, word in enumerate(words):
            for token_count in self._token_counts.get(word, ()):
                if index + token_count > len(words):
                    continue
                entries = self._entries.get(tuple(words[index : index + token_count]))
                start, end = tokens[index].start(), tokens[index + token_count - 1].end()
                if entries and (target := _select_target(entries, _get_spelling(line[start:end]))):
                    yield Span(start, end, line[start:end], Role.WORD, target)


def find_missing_terms(terms: Collection[Span], translation: str) -> list[Span]:
    """Return those of `terms` whose target occurs too few times in `translation`."""
    expected_counts = Counter(term.replacement or "" for term in terms)
    missing_targets = {
        target
        for target, count in expected_counts.items()
        if _count_occurrences(target, translation) < count
    }
    return [term for term in terms if term.replacement in missing_targets]


def _count_occurrences(target: str, text: str) -> int:
    """Count `target` in `text` as a whole word, or as part of a hyphenated one."""
    count = 0
    for form in {target, capitalize_term(target)}:
        start = text.find(form)
        while start >= 0:
            end = start + len(form)
            boundaries = text[start - 1 : start] + form[0], form[-1] + text[end : end + 1]
            count += not any(map(_TWO_WORD_CHARACTERS.fullmatch, boundaries))
            start = text.find(form, end)
    return count


def _select_target(entries: dict[str, str], spelling: str) -> str | None:
    """A lowercase letter in a term matches either case, and an uppercase letter only itself."""
    if spelling in entries:
        return entries[spelling]
    matching_sources = (
        source
        for source in sorted(entries)  # Uppercase sorts first, so the most specific term does.
        if all(a == b or not a.isupper() for a, b in zip(source, spelling, strict=False))
    )
    return entries.get(next(matching_sources, ""))


def _contains_whole_spans(term: Span, spans: list[Span]) -> bool:
    """A term may contain a whole name, address or inline tag, but no part of one."""
    first = max(bisect_left(spans, (term.start,)) - 1, 0)
    return all(
        span.role not in (Role.GAP, Role.BREAK)
        and term.start <= span.start
        and span.end <= term.end
        for span in spans[first : bisect_left(spans, (term.end,))]
        if span.end > term.start
    )


def _include_tags(term: Span, line: str, tags: list[Span]) -> Span:
    """Return `term` with its target placed among the `tags` that it contains."""
    inner = tags[bisect_left(tags, (term.start,)) : bisect_left(tags, (term.end,))]
    index = next((i for i, tag in enumerate(inner) if tag.role is Role.CLOSE), len(inner))
    texts = [tag.text for tag in inner]
    texts.insert(index, term.replacement or "")
    return term._replace(text=line[term.start : term.end], replacement="".join(texts))


def _normalize_term(term: object, entry: tuple[object, object]) -> str:
    normalized = " ".join(term.split()) if isinstance(term, str) else ""
    if not normalized or _CONTROL.search(normalized):
        raise UsageError(
            f"Invalid glossary entry {entry!r:.80}: expected two non-empty strings without a "
            "control character."
        )
    return unicodedata.normalize("NFC", normalized)


def _make_key(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(_fold_case(text)))


def _fold_case(text: str) -> str:
    return unicodedata.normalize("NFC", text).translate(_ASCII_PUNCTUATION).casefold()


def _get_spelling(text: str) -> str:
    return "".join(unicodedata.normalize("NFC", text).translate(_ASCII_PUNCTUATION).split())
