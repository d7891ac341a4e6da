"""The contents of a classification run other than its weights."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

from pydantic import Field, PositiveInt

from nmt.config.classification import ClassificationRecipe
from nmt.config.section import ConfigSection
from nmt.data.dataset import TokenizedDataset
from nmt.models.classifier import SequenceClassifier
from nmt.runs.run import Run
from nmt.tasks.classification.model import build_model
from nmt.text.case_folding import encode_folded
from nmt.text.tokenizer import Tokenizer

TOKENIZER_FILE = "tokenizer.model"


class ClassificationCorpusStats(ConfigSection):
    """The `corpus` section of run.yaml, whose keys are the aliases."""

    text_count: PositiveInt = Field(alias="texts")
    token_count: PositiveInt = Field(alias="tokens")
    labels: Annotated[list[str], Field(min_length=2)]  # In the order of the model's outputs.


class ClassificationAssets(NamedTuple):
    recipe: ClassificationRecipe
    tokenizer: Tokenizer
    labels: list[str]

    @classmethod
    def read(cls, run: Run) -> Self:
        """Return the assets stored in `run`."""
        recipe = run.get_recipe_as(ClassificationRecipe)
        tokenizer = Tokenizer(run.read_file(TOKENIZER_FILE), str(run.get_path(TOKENIZER_FILE)))
        return cls(recipe, tokenizer, run.get_corpus_stats(ClassificationCorpusStats).labels)

    def encode(self, texts: Sequence[str]) -> TokenizedDataset:
        """Return the token ids of `texts`, case-folded according to the recipe."""
        lowercase = self.recipe.tokenizer.lowercase
        return TokenizedDataset.from_lists(encode_folded(texts, self.tokenizer, lowercase))

    def build_model(self) -> SequenceClassifier:
        """Return the run's model, without its trained weights."""
        return build_model(self.recipe.model, len(self.tokenizer), len(self.labels))
