"""The segments of an XLIFF file: the trans-units of version 1.2, and the segments of version 2."""

from collections.abc import Iterator
from typing import NamedTuple

from nmt.documents.document import Document
from nmt.documents.engine import TranslationEngine
from nmt.documents.xliff.inline import TranslateScope, is_empty
from nmt.documents.xliff.xml_tree import Element, parse_xml

MACHINE_STATE_V1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
# Version 2 has no review state, and tools ship whatever has passed "initial".
MACHINE_STATE_V2 = {"state": "initial", "subState": "nmt:needs-review"}
UNTRANSLATED_STATES = ("new", "needs-translation", "initial")
_APPROVED_STATES = ("final", "signed-off", "reviewed")
_CONTAINERS = ("file", "body", "group", "bin-unit", "unit", "trans-unit")


class Segment(NamedTuple):
    file: Element
    unit: Element
    element: Element  # the trans-unit itself, or the segment
    source: Element  # the seg-source, if there is one
    target: Element | None
    scope: TranslateScope  # at the start of the source
    preserves_space: bool

    @property
    def is_version_2(self) -> bool:
        return self.element is not self.unit

    @property
    def state(self) -> str:
        return self.element.get("state") or (self.target.get("state") if self.target else "")

    @property
    def is_approved(self) -> bool:
        return self.unit.get("approved") == "yes" or self.state in _APPROVED_STATES

    @property
    def is_translated(self) -> bool:
        """Many tools initialize a target with a copy of its source, which is no translation."""
        if not self.target or is_empty(self.target):
            return False
        return self.state not in UNTRANSLATED_STATES or self.target.text != self.source.text

    @property
    def is_machine_translated(self) -> bool:
        """Whether it still has the state that `translate_xliff` sets."""
        marked = self.element if self.is_version_2 else self.target
        expected = MACHINE_STATE_V2 if self.is_version_2 else MACHINE_STATE_V1
        return marked is not None and expected.items() <= marked.attributes.items()


class LanguageScope(NamedTuple):
    """An element that declares languages, a file in version 1.2 or the root in 2."""

    element: Element
    target_attribute: str
    target_language: str  # empty in a template
    segments: list[Segment]


class Xliff(NamedTuple):
    root: Element
    is_version_2: bool
    scopes: list[LanguageScope]

    @property
    def segments(self) -> list[Segment]:
        return [segment for scope in self.scopes for segment in scope.segments]


def read_xliff(document: Document, engine: TranslationEngine) -> Xliff:
    """Parse `document`. Raises `NmtError` unless it is XLIFF in the languages of `engine`."""
    root = parse_xml(document)
    if root.name != "xliff":
        raise document.make_error(
            root.start, f"the root element is <{root.tag}>, not <xliff>. Export the file as XLIFF."
        )
    if root.get("version").startswith("2") or root.get("srcLang"):
        return Xliff(root, True, [_read_scope(document, root, engine, "srcLang", "trgLang")])
    attributes = "source-language", "target-language"
    files = root.get_children("file")
    return Xliff(root, False, [_read_scope(document, file, engine, *attributes) for file in files])


def find_untranslated_marks(source: Element, target: Element) -> list[Element]:
    """Return the segment marks of `source` that are empty or missing in a segmented `target`."""
    target_marks = get_segment_marks(target)
    filled_ids = {mark_id for mark_id, mark in target_marks.items() if not is_empty(mark)}
    source_marks = get_segment_marks(source) if target_marks else {}
    return [
        m for mark_id, m in source_marks.items() if mark_id not in filled_ids and not is_empty(m)
    ]


def get_segment_marks(element: Element) -> dict[str, Element]:
    """Return the `<mrk mtype="seg">` elements in `element`, by their mid."""
    marks = (mark for mark in element.iterate_descendants() if mark.get("mtype") == "seg")
    return {mark.get("mid"): mark for mark in marks}


def _read_scope(
    document: Document,
    element: Element,
    engine: TranslationEngine,
    source_attribute: str,
    target_attribute: str,
) -> LanguageScope:
    segments = list(_find_segments(element, element, True, False))
    targets = [segment.target for segment in segments if segment.target and segment.is_translated]
    language = element.get(target_attribute) or (targets[0].get("xml:lang") if targets else "")
    engine.check_source_language(document, element.start, element.get(source_attribute))
    engine.check_target_language(document, element.start, language, bool(targets))
    is_template = engine.is_template(language, bool(targets))
    return LanguageScope(element, target_attribute, "" if is_template else language, segments)


def _find_segments(
    element: Element, file: Element, is_translatable: bool, preserves_space: bool
) -> Iterator[Segment]:
    file = element if element.name == "file" else file
    if element.get("translate"):
        is_translatable = element.get("translate") != "no"
    if element.get("xml:space"):
        preserves_space = element.get("xml:space") == "preserve"
    if element.name not in ("unit", "trans-unit"):
        for child in element.get_children(*_CONTAINERS):
            yield from _find_segments(child, file, is_translatable, preserves_space)
        return
    scope = TranslateScope(is_translatable)
    for part in element.get_children("segment", "ignorable") or [element]:
        if source := part.find_child("seg-source") or part.find_child("source"):
            if part.name != "ignorable":
                is_preserved = preserves_space or source.get("xml:space") == "preserve"
                target = part.find_child("target")
                yield Segment(file, element, part, source, target, scope, is_preserved)
            for marker in source.iterate_descendants():
                scope = scope.apply_marker(marker)
