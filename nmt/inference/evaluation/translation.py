"""Evaluation of a translation run."""

from nmt.data.pairs import TestSet
from nmt.data.parallel.corpus import read_test_sets
from nmt.inference.evaluation.base import EvaluationResult, add_held_out_set
from nmt.inference.translator import Translator
from nmt.scoring.systems import ScoringOptions, score_systems
from nmt.training.callbacks import TrainingCallback


def evaluate_translator(
    translator: Translator,
    callback: TrainingCallback,
    *,
    beam: int | None = None,
    raw: bool = False,
    lang: str | None = None,
    ter: bool = False,
    lowercase: bool = False,
    tokenize: str | None = None,
    confidence: bool = False,
    by_length: bool = False,
) -> dict[str, EvaluationResult]:
    """Return BLEU and chrF of `translator` by test set name, and send notices to `callback`.

    `beam` and `raw` are as for `Translator.translate`, the rest as for `ScoringOptions`.
    """
    recipe = translator.recipe
    lang = lang or recipe.target_lang
    options = ScoringOptions(lang, ter, lowercase, tokenize, confidence, by_length)
    test_sets = read_test_sets(recipe.data, recipe.source_lang, recipe.target_lang)
    test_sets = add_held_out_set(translator.run, test_sets, lambda stored: TestSet(*stored))
    results = {}
    for name, test_set in test_sets.items():
        system = name, translator.translate(test_set.sources, beam=beam, raw=raw)
        callback.on_message(f"Read {test_set.origin}")
        sources = "the sources", test_set.sources
        (details,) = score_systems(
            [system], test_set.references, sources, options, callback.on_message
        )
        metrics = {metric: getattr(details.scores, metric) for metric in details.scores.signatures}
        results[name] = EvaluationResult(len(test_set), metrics, details)
    return results
