"""The contents of a captioning run other than its weights."""

from typing import NamedTuple, Self

from pydantic import Field, PositiveInt

from nmt.config.captioning import CaptioningRecipe
from nmt.config.section import ConfigSection
from nmt.models.seq2seq import Seq2Seq
from nmt.runs.run import Run
from nmt.tasks.captioning.model import build_model
from nmt.text.tokenizer import Tokenizer

TOKENIZER_FILE = "tokenizer.model"
BACKBONE_DIRECTORY = "backbone"  # The run has its own copy, so loading needs no network.


class CaptioningCorpusStats(ConfigSection):
    """The `corpus` section of run.yaml, whose keys are the aliases."""

    image_count: PositiveInt = Field(alias="photographs")
    caption_count: PositiveInt = Field(alias="captions")
    target_token_count: PositiveInt = Field(alias="target_tokens")
    max_caption_length: PositiveInt = Field(alias="long_caption")  # Search's limit, in tokens.
    feature_size: PositiveInt


class CaptioningAssets(NamedTuple):
    recipe: CaptioningRecipe
    tokenizer: Tokenizer
    corpus_stats: CaptioningCorpusStats

    @classmethod
    def read(cls, run: Run) -> Self:
        """Return the assets stored in `run`."""
        recipe = run.get_recipe_as(CaptioningRecipe)
        corpus_stats = run.get_corpus_stats(CaptioningCorpusStats)
        tokenizer = Tokenizer(run.read_file(TOKENIZER_FILE), str(run.get_path(TOKENIZER_FILE)))
        return cls(recipe, tokenizer, corpus_stats)

    def build_model(self) -> Seq2Seq:
        """Return the run's model, without its trained weights."""
        return build_model(self.recipe, len(self.tokenizer), self.corpus_stats.feature_size)
