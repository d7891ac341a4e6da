"""Pairing the segments of a new XLIFF file with those of its existing translation."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from nmt.documents.similarity import find_similar_indices
from nmt.documents.xliff.segments import Segment
from nmt.documents.xliff.xml_tree import Element
from nmt.text.placeholders.spans import find_spans

OBSOLETE_ID_SUFFIX = ".obsolete"
_ANNOTATIONS = ("mrk", "sm", "em")
_CODE_DELIMITER = "\0"  # XML cannot contain it.


def get_source_key(segment: Segment) -> str:
    """Return the source of `segment` for comparison: its text, and its codes' names and ids."""
    text = _serialize(segment.element.find_child("source") or segment.source)
    return text if segment.preserves_space else " ".join(text.split())


def get_unit_key(segment: Segment) -> tuple[str, str]:
    """Return what identifies the unit of `segment` in its document."""
    return segment.file.get("original") or segment.file.get("id"), segment.unit.get("id")


def match_unchanged(
    segments: Sequence[Segment], old_segments: Sequence[Segment]
) -> dict[Element, Segment]:
    """Map the element of each of `segments` to the one of `old_segments` with the same source.

    Tools renumber units and rename files, so generated ids and file names only take precedence.
    """
    scopes: list[Callable[[Segment], Hashable]] = [
        get_unit_key,
        _get_original_id,
        _get_context,
    ]
    source_keys = {
        segment.element: get_source_key(segment) for segment in (*segments, *old_segments)
    }
    matches: dict[Element, Segment] = {}
    for get_scope in scopes:
        matched = {old.element for old in matches.values()}
        queues: defaultdict[Hashable, deque[Segment]] = defaultdict(deque)
        for old in old_segments:
            if old.element not in matched:
                queues[get_scope(old), source_keys[old.element]].append(old)
        for segment in segments:
            queue = queues.get((get_scope(segment), source_keys[segment.element]))
            if queue and segment.element not in matches:
                matches[segment.element] = queue.popleft()
    return matches


def match_changed(
    segments: Sequence[Segment], old_segments: Sequence[Segment]
) -> dict[Element, Segment]:
    """Map the element of each of `segments` to a similar one of `old_segments`, with its codes."""
    old_keys = [*map(get_source_key, old_segments)]
    matches = {}
    for segment in segments:
        key = get_source_key(segment)
        similar = [
            old_segments[index]
            for index in find_similar_indices(key, old_keys)
            if _get_codes(old_keys[index]) == _get_codes(key)
        ]
        in_same_unit = [old for old in similar if get_unit_key(old) == get_unit_key(segment)]
        if similar:
            matches[segment.element] = (in_same_unit or similar)[0]
    return matches


def _get_original_id(segment: Segment) -> str:
    return segment.unit.get("id").replace(OBSOLETE_ID_SUFFIX, "")


def _get_context(segment: Segment) -> str:
    """A name, or an id such as `menu.open`, is a context. A serial number or a hash is not."""
    unit_id = _get_original_id(segment)
    is_generated = any(map(str.isdigit, unit_id))
    return (
        segment.unit.get("resname") or segment.unit.get("name") or ("" if is_generated else unit_id)
    )


def _serialize(element: Element) -> str:
    parts = []
    for item in element.content:
        if isinstance(item, str):
            parts.append(item)
        elif item.name in _ANNOTATIONS:
            parts.append(_serialize(item))
        elif item.name in ("g", "pc"):
            parts += [_delimit(item.name, item.get("id")), _serialize(item), _delimit("/")]
        else:
            parts.append(_delimit(item.name, item.get("id"), item.get("hex"), item.text))
    return "".join(parts)


def _delimit(*fields: str) -> str:
    return _CODE_DELIMITER + ":".join(fields) + _CODE_DELIMITER


def _get_codes(source_key: str) -> list[str]:
    """The inline elements, and the placeholders that are written as text."""
    parts = source_key.split(_CODE_DELIMITER)
    return sorted(
        parts[1::2] + [span.text for span in find_spans(" ".join(parts[::2])) if span.text.strip()]
    )
