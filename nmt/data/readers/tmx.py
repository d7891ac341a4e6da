"""Translation memories in TMX."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple, cast
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from nmt.data.pairs import FilePairs
from nmt.data.readers.context import MAX_RECORD_LENGTH, ReaderContext
from nmt.io.text_files import decode_blocks, get_bom_encoding, open_input, read_blocks

MAX_DEPTH = 64
MAX_ALTERNATIVES = 1000  # pairs from one unit that repeats a language
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_INLINE_CODES = {"bpt", "ept", "ph", "it", "ut"}


class TranslationUnit(NamedTuple):
    variants: list[tuple[str, Element]]  # each <tuv>'s language code and <seg>
    source_lang: str  # the `srclang` of the unit or the header; may be "*all*" or empty


def read_tmx(context: ReaderContext) -> FilePairs:
    """Return the pairs of the units that have both languages of `context`."""
    if columns := context.options.columns:
        context = replace(context, field_names=(str(columns[0]), str(columns[1])))
    pairs = FilePairs((context.path,), "unit")
    selections: dict[tuple[str, ...], tuple[str, str] | None] = {}
    for number, (variants, _) in enumerate(stream_units(context), 1):
        codes = tuple(code for code, _ in variants)
        if codes not in selections:
            selections[codes] = _select_codes(codes, context, number)
        if not (sides := selections[codes]):
            pairs.skip(number, "not in both languages")
            continue
        sources, targets = ([seg for code, seg in variants if code == side] for side in sides)
        if len(sources) * len(targets) > MAX_ALTERNATIVES:
            problem = f"its variants form more pairs than the limit of {MAX_ALTERNATIVES:,}."
            raise context.make_error(problem, f"unit {number}")
        for source in sources:
            for target in targets:
                pairs.add(number, *_render_segments(source, target))
    if not pairs.numbers:
        listing = ", ".join(sorted({code for codes in selections for code in codes})) or "none"
        raise context.make_error(
            f"no unit has both {' and '.join(context.languages)}. Its languages are: {listing}."
        )
    if len(used := set(filter(None, selections.values()))) > 1:
        pairs.notes.append(f"read {', '.join(map('/'.join, sorted(used)))} as one language pair.")
    return pairs


def stream_units(context: ReaderContext) -> Iterator[TranslationUnit]:
    """Yield each <tu> of the file of `context`."""
    header_source_lang = ""
    for element in _stream_elements(context):
        if element.tag == "header":
            header_source_lang = element.get("srclang", "")
            continue
        variants = [
            (variant.get(_XML_LANG) or variant.get("lang", ""), segment)
            for variant in element.iterfind("tuv")
            for segment in variant.iterfind("seg")
        ]
        yield TranslationUnit(variants, element.get("srclang", header_source_lang))


def _stream_elements(context: ReaderContext) -> Iterator[Element]:
    """Yield each complete <header> and <tu>, without namespaces, within the size limits."""
    parser: ElementTree.XMLPullParser[Element] = ElementTree.XMLPullParser(["start", "end"])
    ancestors: list[Element] = []
    pending_length = 0
    try:
        for block in _stream_content(context):
            if (pending_length := pending_length + len(block)) > MAX_RECORD_LENGTH:
                problem = f"a unit is longer than the limit of {MAX_RECORD_LENGTH:,} characters."
                raise context.make_error(problem)
            parser.feed(block)
            for event, element in cast(Iterator[tuple[str, Element]], parser.read_events()):
                if event == "start":
                    ancestors.append(element)
                    if len(ancestors) > MAX_DEPTH:
                        raise context.make_error(
                            f"nested deeper than the limit of {MAX_DEPTH} levels."
                        )
                    continue
                ancestors.pop().tag = element.tag.rpartition("}")[2]
                if element.tag in ("header", "tu") and ancestors:
                    yield element
                    ancestors[-1].remove(element)
                    pending_length = 0
        parser.close()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise context.make_error(
            f"not readable XML ({error}). If it is not UTF-8, set its encoding with "
            f"{context.get_option_name('encoding')}."
        ) from None


def _stream_content(context: ReaderContext) -> Iterator[bytes | str]:
    """Yield text if a byte-order mark or an option sets the encoding, else bytes for expat."""
    with open_input(context.path) as file:
        blocks = read_blocks(file, str(context.path))
        head = next(blocks, b"")
        blocks = chain([head], blocks)
        if encoding := get_bom_encoding(head) or context.options.encoding:
            yield from decode_blocks(
                blocks, str(context.path), encoding, context.get_option_name("encoding")
            )
        else:
            yield from blocks


def _select_codes(
    codes: tuple[str, ...], context: ReaderContext, number: int
) -> tuple[str, str] | None:
    sources, targets = context.match_labels(dict.fromkeys(codes))
    if not sources or not targets:
        return None
    if len(sources) > 1 or len(targets) > 1:
        raise context.make_error(
            f"it has both {' and '.join(sources if len(sources) > 1 else targets)}. Choose, as in "
            f"{context.format_setting('columns', f'[{sources[0]}, {targets[0]}]')}.",
            f"unit {number}",
        )
    return sources[0], targets[0]


def _render_segments(source: Element, target: Element) -> tuple[str, str]:
    """Return both segments' text, with `{1}`, `{2}`... for inline codes, equal on both sides."""
    if len(source) == len(target) == 0:
        return source.text or "", target.text or ""
    plain_text = "".join([*source.itertext(), *target.itertext()])
    unused_names = (name for n in count(1) if (name := f"{{{n}}}") not in plain_text)
    names: dict[object, str] = {}

    def render_segment(segment: Element) -> str:
        keys = _get_code_keys(segment)
        names.update({key: next(unused_names) for key in keys.values() if key not in names})
        return _flatten(segment, {code: names[key] for code, key in keys.items()})

    return render_segment(source), render_segment(target)


def _get_code_keys(segment: Element) -> dict[Element, object]:
    """Return the key that matches each inline code across languages: its `x`, or its content."""
    keys: dict[Element, object] = {}
    open_keys: dict[str | None, object] = {}
    counts: Counter[object] = Counter()
    for code in (element for element in segment.iter() if element.tag in _INLINE_CODES):
        identity = open_keys.get(code.get("i")) if code.tag == "ept" else code.get("x")
        signature = (code.tag, identity or code.text)
        counts[signature] += 1
        keys[code] = (signature, counts[signature])
        if code.tag == "bpt":
            open_keys[code.get("i")] = keys[code]
    return keys


def _flatten(element: Element, placeholders: dict[Element, str]) -> str:
    if element in placeholders:
        return placeholders[element]
    children = (_flatten(child, placeholders) + (child.tail or "") for child in element)
    return (element.text or "") + "".join(children)
