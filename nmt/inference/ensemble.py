"""Loads one or more translation runs as an ensemble."""

from collections.abc import Sequence

from nmt.errors import NmtError, UsageError
from nmt.inference.base import load_model
from nmt.models.seq2seq import Seq2Seq
from nmt.runs.run import Run
from nmt.tasks.translation.assets import TranslationAssets


def load_ensemble(runs: Sequence[Run]) -> tuple[list[TranslationAssets], list[Seq2Seq]]:
    """Return the assets and models of `runs`, which must share their languages and tokenizers."""
    if not runs:
        raise UsageError("Specify at least one run.")
    all_assets = [TranslationAssets.read(run) for run in runs]
    models = []
    for run, assets in zip(runs, all_assets, strict=True):
        if assets.recipe.direction != all_assets[0].recipe.direction:
            raise NmtError(
                f"{run.directory} translates {assets.recipe.direction} and {runs[0].directory} "
                f"{all_assets[0].recipe.direction}, so they cannot be an ensemble."
            )
        if _get_vocabularies(assets) != _get_vocabularies(all_assets[0]):
            raise NmtError(
                f"{run.directory} and {runs[0].directory} have different tokenizers, so they "
                "cannot be an ensemble. Train its members from one recipe with different values of "
                "training.seed, or set the same tokenizer.model for all of them."
            )
        models.append(load_model(run, assets.build_model))
    return all_assets, models


def _get_vocabularies(assets: TranslationAssets) -> tuple[list[str], list[str]]:
    return assets.source_tokenizer.pieces, assets.target_tokenizer.pieces
