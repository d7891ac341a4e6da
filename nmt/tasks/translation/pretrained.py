"""The run named by training.init_from, and what a fine-tuned run inherits from it."""

from pathlib import Path
from typing import Any

from nmt.config.translation import TranslationRecipe
from nmt.errors import NmtError
from nmt.io.checksums import compute_file_checksum
from nmt.models.seq2seq import Seq2Seq
from nmt.runs.run import WEIGHTS_FILE, Run
from nmt.runs.weights import load_weights
from nmt.tasks.translation.assets import (
    ALPHABET_FILE,
    WORD_PREFIXES_FILE,
    TranslationAssets,
    TranslationCorpusStats,
    get_tokenizer_filenames,
)

_NON_INHERITED_KEYS = (
    "dropout",
    "word_dropout",
    "word_vectors",
    "model",
    "source_model",
    "target_model",
)
_LEARNING_RATE_SCALE = 0.25  # Relative to the defaults for training from scratch.


class PretrainedRun:
    def __init__(self, directory: Path) -> None:
        self._run = Run(directory)
        try:
            self._assets = TranslationAssets.read(self._run)
            self._model = self._assets.build_model()
            load_weights(self._run, self._model)
        except NmtError as error:
            raise NmtError(f"training.init_from: {error}") from None
        self.fingerprint = compute_file_checksum(self._run.get_path(WEIGHTS_FILE))

    def merge_recipe(self, recipe: TranslationRecipe) -> TranslationRecipe:
        """Return `recipe` with this run's tokenizer and model, and lower default learning rates."""
        values: dict[str, Any] = {}
        for name in "tokenizer", "model":
            section = getattr(recipe, name)
            for key, inherited in getattr(self._assets.recipe, name):
                if key in _NON_INHERITED_KEYS:
                    continue
                provided = getattr(section, key)
                if key in section.model_fields_set and provided not in (inherited, None):
                    raise NmtError(
                        f"{name}.{key} is {provided}, but {self._run.directory} has {inherited}. "
                        "A fine-tuned run inherits the tokenizer and model of training.init_from. "
                        f"Remove {name}.{key}."
                    )
                values[f"{name}.{key}"] = inherited
        for key in {"learning_rate", "muon_learning_rate"} - recipe.training.model_fields_set:
            values[f"training.{key}"] = _LEARNING_RATE_SCALE * getattr(recipe.training, key)
        return recipe.replace_values(values)

    def read_tokenizer_models(self) -> list[bytes]:
        """Return the serialized tokenizers, the source's first."""
        return [self._run.read_file(name) for name in get_tokenizer_filenames(self._assets.recipe)]

    def read_alphabet(self) -> str:
        """Return the characters of this run's training sources."""
        return self._run.read_file(ALPHABET_FILE).decode()

    def read_word_prefixes(self) -> list[str]:
        """Return the word prefixes of this run's training sources."""
        return self._run.read_file(WORD_PREFIXES_FILE).decode().split()

    def merge_corpus_stats(self, stats: TranslationCorpusStats) -> TranslationCorpusStats:
        """Return `stats` with a `max_source_length` that is at least this run's.

        A model that is fine-tuned on short sentences can still translate long ones.
        """
        inherited = self._run.get_corpus_stats(TranslationCorpusStats).max_source_length
        max_source_length = max(stats.max_source_length, inherited)
        return stats.model_copy(update={"max_source_length": max_source_length})

    def copy_weights_to(self, model: Seq2Seq) -> str:
        """Load this run's weights into `model`, and sum the target token counts of both.

        Returns a message that names this run's languages, which may differ by mistake.
        """
        counts = model.target_counts + self._model.target_counts
        model.load_state_dict(self._model.state_dict() | {"target_counts": counts})
        direction = self._assets.recipe.direction
        return f"Fine-tuning {self._run.directory}, which translates {direction}."
