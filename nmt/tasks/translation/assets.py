"""The contents of a translation run other than its weights."""

from typing import NamedTuple, Self

from pydantic import Field, PositiveInt

from nmt.config.section import ConfigSection
from nmt.config.translation import TranslationRecipe
from nmt.models.seq2seq import Seq2Seq
from nmt.runs.run import Run
from nmt.tasks.translation.model import build_model
from nmt.text.postprocessor import Postprocessor
from nmt.text.preprocessor import Preprocessor
from nmt.text.tokenizer import Tokenizer

ALPHABET_FILE, WORD_PREFIXES_FILE = "alphabet.txt", "stems.txt"


class TranslationCorpusStats(ConfigSection):
    """The `corpus` section of run.yaml, whose keys are the aliases."""

    pair_count: PositiveInt = Field(alias="pairs")
    target_token_count: PositiveInt = Field(alias="target_tokens")
    length_ratio: float = Field(ge=0, le=1000)  # Target tokens per source token.
    # In tokens. A longer sentence is split before it is translated.
    max_source_length: PositiveInt = Field(alias="long_source")


def get_tokenizer_filenames(recipe: TranslationRecipe) -> list[str]:
    """Return the names of the tokenizer files in a run of `recipe`, the source's first."""
    return ["tokenizer.model"] if recipe.tokenizer.joint else ["source.model", "target.model"]


class TranslationAssets(NamedTuple):
    recipe: TranslationRecipe
    source_tokenizer: Tokenizer
    target_tokenizer: Tokenizer
    preprocessor: Preprocessor
    postprocessor: Postprocessor
    length_ratio: float  # Target tokens per source token.

    @classmethod
    def read(cls, run: Run) -> Self:
        """Return the assets stored in `run`."""
        recipe = run.get_recipe_as(TranslationRecipe)
        stats = run.get_corpus_stats(TranslationCorpusStats)
        tokenizers = [
            Tokenizer(run.read_file(name), str(run.get_path(name)))
            for name in get_tokenizer_filenames(recipe)
        ]
        source, target = tokenizers[0], tokenizers[-1]
        languages = recipe.source_lang, recipe.target_lang
        alphabet = run.read_file(ALPHABET_FILE).decode()
        prefixes = run.read_file(WORD_PREFIXES_FILE).decode().split()
        preprocessor = Preprocessor(source, languages, stats.max_source_length, alphabet, prefixes)
        postprocessor = Postprocessor(target, recipe.target_lang)
        return cls(recipe, source, target, preprocessor, postprocessor, stats.length_ratio)

    def build_model(self) -> Seq2Seq:
        """Return the run's model, without its trained weights."""
        target_vocab_size = None if self.recipe.tokenizer.joint else len(self.target_tokenizer)
        return build_model(self.recipe.model, len(self.source_tokenizer), target_vocab_size)
