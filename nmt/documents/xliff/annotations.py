"""Copying the notes, alternative translations and extensions of an old XLIFF unit or file."""

from nmt.documents.document import Document
from nmt.documents.xliff.xml_tree import Element

_CONTENT = {"source", "seg-source", "target", "segment", "ignorable", "body", "group", "unit"}
# The schemas' order of the children of a file or a version 2 unit. "" stands for extensions.
_CHILD_ORDER = ["header", "skeleton", "", "notes", "originalData"]
# Extraction tools write these notes, so the new file's replace the old ones.
_EXTRACTED_NOTE_TYPES = {"developer", "description", "meaning", "location"}


def copy_annotations(
    document: Document, element: Element, existing: Document, old_element: Element
) -> None:
    """Queue the edits that give `element` of `document` what it lacks of `old_element`.

    `old_element` is the corresponding unit or file of `existing`.
    """
    children = element.get_children()
    for old in old_element.get_children():
        counterpart = element.find_child(old.name)
        if old.name in _CONTENT or old.name == "skeleton" or not children:
            continue
        if element.name == "trans-unit":
            if old.name in ("note", "alt-trans") or not counterpart:
                _append_if_missing(document, element, existing, old)
        elif counterpart:
            for item in old.get_children("note", "data") if counterpart.get_children() else ():
                _append_if_missing(document, counterpart, existing, item)
        else:
            successors = (child for child in children if _get_rank(child) > _get_rank(old))
            document.insert(next(successors, children[-1]).start, old.get_markup(existing))


def _append_if_missing(
    document: Document, parent: Element, existing: Document, old: Element
) -> None:
    present = {_get_identity(child) for child in parent.get_children(old.name)}
    is_extracted = not _EXTRACTED_NOTE_TYPES.isdisjoint(map(old.get, ("from", "category")))
    if _get_identity(old) not in present and not is_extracted:
        parent.append_child(document, old.get_markup(existing))


def _get_identity(element: Element) -> str:
    return element.get("id") or element.text


def _get_rank(element: Element) -> int:
    if element.name in _CONTENT:
        return len(_CHILD_ORDER)
    return _CHILD_ORDER.index(element.name if element.name in _CHILD_ORDER else "")
