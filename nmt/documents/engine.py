"""The translation function that a document is given, and the checks of its languages."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

from nmt.documents.document import Document
from nmt.text.languages import get_base_language, is_same_language, parse_language_tag


class LineTranslation(Protocol):
    """The attributes of `nmt.inference.translator.Translation` that documents use."""

    @property
    def text(self) -> str: ...
    @property
    def origin(self) -> str: ...
    @property
    def notes(self) -> Sequence[str]: ...


class TranslationEngine(NamedTuple):
    translate: Callable[[list[str]], Sequence[LineTranslation]]
    source_lang: str
    target_lang: str
    glossary_targets: Collection[str] = ()  # A final period of one of these is never trimmed.

    def check_source_language(self, document: Document, offset: int, language: str) -> None:
        """Raise `NmtError` if `language`, declared at `offset` of `document`, is not the source."""
        if language and not is_same_language(language, self.source_lang):
            raise document.make_error(
                offset,
                f"the source language is {language}, but the model translates from "
                f"{self.source_lang}. Choose a model for {language} with -m.",
            )

    def check_target_language(
        self, document: Document, offset: int, language: str, has_translations: bool
    ) -> None:
        """Raise `NmtError` unless `language`, declared at `offset`, is the target or unset."""
        if not (self.is_template(language, has_translations) or self._is_target(language)):
            raise document.make_error(
                offset,
                f"the target language is {language}, but the model translates into "
                f"{self.target_lang}. Use a template or the {self.target_lang} catalog, or choose "
                "a model with -m.",
            )

    def is_template(self, language: str, has_translations: bool) -> bool:
        """Return whether a file that declares `language` has yet to get its target language."""
        # Django and others ship an untranslated English catalog in place of a template.
        is_english = get_base_language(language) == get_base_language(self.source_lang) == "en"
        return not language or (is_english and not (has_translations or self._is_target(language)))

    def _is_target(self, language: str) -> bool:
        """`pt` matches `pt-BR` in either direction, but `pt-PT` does not."""
        first, second = parse_language_tag(language), parse_language_tag(self.target_lang)
        is_other_region = first.region and second.region and first.region != second.region
        return is_same_language(language, self.target_lang) and not is_other_region
