"""The server's loaded models, and the selection of a model for a request."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from babel import Locale, UnknownLocaleError

from nmt.errors import NmtError
from nmt.inference.loading import load
from nmt.server.language_detection import Detection, LanguageDetector
from nmt.server.schemas import LanguageInfo, LanguagePairRequest, ModelInfo
from nmt.tasks.translation.assets import WORD_PREFIXES_FILE
from nmt.text.languages import is_same_language, parse_language_tag


class ModelRegistry:
    """Loads each of `run_directories` with `load_options`, and names it after its directory."""

    def __init__(self, run_directories: Sequence[Path], **load_options: str | None) -> None:
        self.entries: list[ModelInfo] = []
        self._models: dict[str, Any] = {}
        self._detector = LanguageDetector()
        for directory in run_directories:
            self._register_model(directory.resolve().name, load(directory, **load_options))

    def find_model(self, task: str, name: str | None) -> Any:
        """Return the model of `task` that is called `name`, or the first if `name` is None."""
        return self._models[self._find_entries(task, name)[0].name]

    def find_translators(
        self, request: LanguagePairRequest, texts: list[str]
    ) -> list[tuple[Any, Detection | None]]:
        """Return the translator that matches `request` for each of `texts`.

        Each comes with the text's detected language if `request.source` is `auto`, else with None.
        """
        entries = self._find_entries("translation", request.model)
        matches = [entry for entry in entries if _is_language_match(entry.source, request.source)]
        matches = [entry for entry in matches if entry.target == request.target] or [
            entry for entry in matches if _is_language_match(entry.target, request.target)
        ]
        if not matches:
            raise _build_language_pair_error("No loaded run translates this language pair", entries)
        if request.source != "auto":
            exact_matches = [entry for entry in matches if entry.source == request.source]
            return [(self._select_translator(exact_matches or matches), None)] * len(texts)
        source_languages = list(dict.fromkeys(str(entry.source) for entry in matches))
        routes: list[tuple[Any, Detection | None]] = []
        for detection in self._detector.detect_each(texts, source_languages):
            exact_matches = [entry for entry in matches if entry.source == detection.language]
            routes.append((self._select_translator(exact_matches), detection))
        return routes

    def detect_language(self, text: str) -> list[Detection]:
        """Return the served languages that `text` may be in, the most likely first."""
        self._find_entries("translation", None)  # raises if no translator is loaded
        codes = [language.code for language in self.list_languages()]
        if detections := self._detector.detect(text, codes):
            return detections
        raise NmtError(f"The text is in none of the served languages: {', '.join(codes)}.")

    def list_languages(self) -> list[LanguageInfo]:
        """Return every source and target language, with those that it can be translated into."""
        targets_by_language: dict[str, set[str]] = {}
        for entry in self.entries:
            if entry.source and entry.target:
                targets_by_language.setdefault(entry.source, set()).add(entry.target)
                targets_by_language.setdefault(entry.target, set())
        return [
            LanguageInfo(code=code, name=_get_english_name(code), targets=sorted(targets))
            for code, targets in targets_by_language.items()
        ]

    def _register_model(self, base_name: str, model: Any) -> None:
        names = (f"{base_name}-{suffix}" if suffix > 1 else base_name for suffix in count(1))
        unique_name = next(name for name in names if name not in self._models)
        entry = ModelInfo(name=unique_name, task=model.recipe.task)
        if entry.task == "translation":
            entry.source, entry.target = model.recipe.source_lang, model.recipe.target_lang
            model.translate(["a"], raw=True)  # Warm-up: loads or compiles the kernels.
            source_lang, target_lang = model.languages
            word_prefixes = model.run.read_file(WORD_PREFIXES_FILE).decode().split()
            self._detector.add_language(source_lang, word_prefixes)
            self._detector.add_language(target_lang)
        elif entry.task == "classification":
            entry.labels = list(model.labels)
        self.entries.append(entry)
        self._models[entry.name] = model

    def _select_translator(self, entries: list[ModelInfo]) -> Any:
        if len({(entry.source, entry.target) for entry in entries}) > 1:
            raise _build_language_pair_error("Several language pairs match the request", entries)
        return self._models[entries[0].name]

    def _find_entries(self, task: str, name: str | None) -> list[ModelInfo]:
        entries = [entry for entry in self.entries if entry.task == task]
        if not entries:
            raise NmtError(f"This server has no {task} run. Start it with one: nmt serve -m RUN")
        if matches := [entry for entry in entries if name in (None, entry.name)]:
            return matches
        names = ", ".join(entry.name for entry in entries)
        raise NmtError(
            f"No loaded {task} run has the requested name. Set model to one of: {names}."
        )


def _build_language_pair_error(cause: str, entries: list[ModelInfo]) -> NmtError:
    pairs = ", ".join(dict.fromkeys(f"{entry.source} to {entry.target}" for entry in entries))
    return NmtError(f"{cause}. Set source and target to one of: {pairs}.")


def _is_language_match(language: str | None, requested: str | None) -> bool:
    """`de-DE` and `deu` match `de`, but `pt-PT` does not match `pt-BR`."""
    if language is None or requested is None or requested == "auto":
        return True
    regions = {parse_language_tag(code).region for code in (language, requested)} - {""}
    return is_same_language(language, requested) and len(regions) <= 1


def _get_english_name(language_code: str) -> str:
    try:
        return Locale.parse(language_code.replace("-", "_")).english_name or language_code
    except (ValueError, UnknownLocaleError):
        return language_code
