"""Merging an existing XLIFF translation into a new export of its source.

The new file provides the structure. XLIFF has no obsolete state, so a translated unit whose source
changed or disappeared moves to a group with translate="no", from which a later merge restores it.
"""

from collections import defaultdict
from itertools import groupby

from nmt.documents.document import Document, is_same_encoding
from nmt.documents.engine import TranslationEngine
from nmt.documents.xliff.annotations import copy_annotations
from nmt.documents.xliff.matching import (
    OBSOLETE_ID_SUFFIX,
    get_source_key,
    get_unit_key,
    match_changed,
    match_unchanged,
)
from nmt.documents.xliff.segments import Segment, Xliff, find_untranslated_marks, read_xliff
from nmt.documents.xliff.xml_tree import Element, update_start_tag

OBSOLETE_GROUP_ID = "nmt-obsolete"
_CHANGED_STATE_V1 = {"state": "needs-review-translation", "state-qualifier": "fuzzy-match"}
_CHANGED_STATE_V2 = {"state": "initial", "subState": "nmt:source-changed"}


def merge_xliff(document: Document, existing: Document, engine: TranslationEngine) -> None:
    """Copy the targets, states and notes of `existing` into `document`.

    Raises `NmtError` if either file is invalid or is not in the languages of `engine`.
    """
    read_xliff(document, engine)  # Its errors must have the line numbers of the input.
    document.set_newline(existing.newline)
    is_unicode = document.encoding.lower().startswith("utf")
    if not (is_unicode or is_same_encoding(document.encoding, existing.encoding)):
        document.switch_to_utf8(f"{existing.name} is not in {document.encoding}")
    xliff, old_xliff = read_xliff(document, engine), read_xliff(existing, engine)
    if xliff.is_version_2 != old_xliff.is_version_2:
        raise existing.make_error(
            old_xliff.root.start, f"its XLIFF version differs from that of {document.name}."
        )
    _Merger(document, existing).merge(xliff, old_xliff)
    document.apply_edits()


class _Merger:
    def __init__(self, document: Document, existing: Document) -> None:
        self._document, self._existing = document, existing
        self._annotated_units: set[Element] = set()

    def merge(self, xliff: Xliff, old_xliff: Xliff) -> None:
        self._copy_declarations(xliff, old_xliff)
        copied_units = self._copy_resegmented_units(xliff.segments, old_xliff.segments)
        segments = [segment for segment in xliff.segments if segment.unit not in copied_units]
        old_segments = [old for old in old_xliff.segments if old.unit not in copied_units]
        unchanged = match_unchanged(segments, old_segments)
        matched = {old.element for old in unchanged.values()}
        removed = [
            old for old in old_segments if old.element not in matched and _has_translation(old)
        ]
        new = [s for s in segments if s.element not in unchanged and not _has_translation(s)]
        changed = match_changed(new, [old for old in removed if _is_reusable(old)])
        for segment in segments:
            if old := unchanged.get(segment.element):
                self._merge_unchanged(segment, old)
            elif old := changed.get(segment.element):
                self._copy_outdated_target(segment, old)
                self._copy_annotations(segment.unit, old.unit)
        self._append_obsolete_units(xliff, removed)

    def _copy_declarations(self, xliff: Xliff, old_xliff: Xliff) -> None:
        """Copied markup may use the old namespace prefixes. A regional target language stays."""
        old_elements = [old_xliff.root, *old_xliff.root.get_children("file")]
        updates: defaultdict[Element, dict[str, str]] = defaultdict(dict)
        for element in old_elements:
            for name, value in element.attributes.items():
                is_needed = name != "xmlns" or xliff.root.prefix
                if name.startswith("xmlns") and is_needed and name not in xliff.root.attributes:
                    updates[xliff.root][name] = value
        old_language = next((s.target_language for s in old_xliff.scopes if s.target_language), "")
        for scope in xliff.scopes:
            if old_language and not scope.target_language:
                updates[scope.element][scope.target_attribute] = old_language
        for element, attributes in updates.items():
            element.set_attributes(self._document, attributes)
        old_files = {file.get("original") or file.get("id"): file for file in old_elements[1:]}
        for file in xliff.root.get_children("file"):
            if old_file := old_files.get(file.get("original") or file.get("id")):
                copy_annotations(self._document, file, self._existing, old_file)

    def _copy_resegmented_units(
        self, segments: list[Segment], old_segments: list[Segment]
    ) -> set[Element]:
        """Keep a translator's segments and ignorables in version 2. Returns the units involved."""
        old_groups = {get_unit_key(group[0]): group for group in _group_by_unit(old_segments)}
        copied_units: set[Element] = set()
        for group in _group_by_unit(segments):
            old_group = old_groups.get(get_unit_key(group[0]))
            if old_group and _is_resegmented(group, old_group):
                unit, old_unit = group[0].unit, old_group[0].unit
                content = unit.get_children("segment", "ignorable")
                old_content = old_unit.get_children("segment", "ignorable")
                markup = self._existing.text[old_content[0].start : old_content[-1].end]
                self._document.replace(content[0].start, content[-1].end, markup)
                self._copy_annotations(unit, old_unit)
                copied_units |= {unit, old_unit}
        return copied_units

    def _merge_unchanged(self, segment: Segment, old: Segment) -> None:
        if _has_translation(old) and (_is_human_translation(old) or not _is_finished(segment)):
            texts = {each.target.text for each in (segment, old) if each.target}
            if _is_finished(segment) and len(texts) > 1:
                note = "the output file has another translation, which stays"
                self._document.add_note(segment.source.start, note)
            self._copy_target(segment, old)
        self._copy_annotations(segment.unit, old.unit)

    def _copy_target(self, segment: Segment, old: Segment) -> None:
        names = ("state", "subState") if segment.is_version_2 else ("approved",)
        attributes = {name: old.element.get(name) for name in names}
        copied = old.element.get_children("seg-source", "target")
        self._replace_target(segment, attributes, [e.get_markup(self._existing) for e in copied])

    def _copy_outdated_target(self, segment: Segment, old: Segment) -> None:
        assert old.target
        start_tag = old.target.start_tag
        if not segment.is_version_2:
            start_tag = update_start_tag(start_tag, _CHANGED_STATE_V1)
        markup = start_tag + self._existing.text[old.target.content_start : old.target.end]
        attributes = _CHANGED_STATE_V2 if segment.is_version_2 else {"approved": ""}
        self._replace_target(segment, attributes, [markup])
        note = "the source or its id changed; its old translation needs review"
        self._document.add_note(segment.source.start, note)

    def _replace_target(
        self, segment: Segment, attributes: dict[str, str], markups: list[str]
    ) -> None:
        segment.element.set_attributes(self._document, attributes)
        for element in segment.element.get_children("seg-source", "target"):
            element.remove(self._document)
        for markup in markups:
            (segment.element.find_child("source") or segment.source).insert_after(
                self._document, markup
            )

    def _copy_annotations(self, unit: Element, old_unit: Element) -> None:
        if unit not in self._annotated_units:
            self._annotated_units.add(unit)
            copy_annotations(self._document, unit, self._existing, old_unit)

    def _append_obsolete_units(self, xliff: Xliff, removed: list[Segment]) -> None:
        if not removed:
            return
        files = xliff.root.get_children("file")
        if not files:
            raise self._document.make_error(xliff.root.start, "there is no <file> to merge into.")
        parent = files[-1].find_child("body") or files[-1]
        groups = (g for g in parent.get_children("group") if g.get("id") == OBSOLETE_GROUP_ID)
        used_ids = {segment.unit.get("id") for segment in xliff.segments}
        units = dict.fromkeys(old.unit for old in removed)
        newline = self._document.newline
        markup = "".join(newline + self._format_obsolete_unit(unit, used_ids) for unit in units)
        if group := next(groups, None):
            group.append_child(self._document, markup)
        else:
            tag = f"{parent.prefix}group"
            start_tag = f'<{tag} id="{OBSOLETE_GROUP_ID}" translate="no">'
            parent.append_child(self._document, f"{start_tag}{markup}{newline}</{tag}>")
        self._document.report.obsolete_count = sum(old.scope.inherited for old in removed)

    def _format_obsolete_unit(self, unit: Element, used_ids: set[str]) -> str:
        """Consumers look a unit up by id or name, so neither may shadow a current unit's."""
        unit_id = unit.get("id")
        while unit_id in used_ids:
            unit_id += OBSOLETE_ID_SUFFIX
        used_ids.add(unit_id)
        attributes = {"id": unit_id, "translate": "", "resname": "", "name": ""}
        start_tag = update_start_tag(unit.start_tag, attributes)
        return start_tag + self._existing.text[unit.content_start : unit.end]


def _has_translation(segment: Segment) -> bool:
    """An approved target counts even if it is empty."""
    return segment.is_translated or (segment.is_approved and segment.target is not None)


def _is_human_translation(segment: Segment) -> bool:
    return _has_translation(segment) and (segment.is_approved or not segment.is_machine_translated)


def _is_reusable(old: Segment) -> bool:
    """A segmented target would refer to the segments of the old source."""
    return _is_human_translation(old) and old.is_translated and old.source.name == "source"


def _is_finished(segment: Segment) -> bool:
    """Only such a target of the input replaces a machine translation in the existing file."""
    if not segment.target or segment.is_approved:
        return _has_translation(segment)
    is_pending = segment.state.startswith(("new", "needs-", "initial"))
    is_copy = segment.target.text == segment.source.text
    is_partial = find_untranslated_marks(segment.source, segment.target)
    return segment.is_translated and not (is_pending or is_copy or is_partial)


def _is_resegmented(group: list[Segment], old_group: list[Segment]) -> bool:
    text, old_text = ("".join(map(get_source_key, g)).replace(" ", "") for g in (group, old_group))
    ignorables = old_group[0].unit.get_children("ignorable")
    is_changed = len(group) != len(old_group) or any(i.find_child("target") for i in ignorables)
    is_version_2 = group[0].is_version_2 and old_group[0].is_version_2
    return (
        is_version_2 and is_changed and text == old_text and any(map(_has_translation, old_group))
    )


def _group_by_unit(segments: list[Segment]) -> list[list[Segment]]:
    return [list(group) for _, group in groupby(segments, lambda segment: segment.unit)]
