"""Evaluation of a classification run."""

from nmt.data.labels.corpus import read_labeled_test_sets
from nmt.data.labels.examples import LabeledDataset
from nmt.data.readers.entries import MissingFileError
from nmt.inference.classifier import Classifier
from nmt.inference.evaluation.base import MOVED_TEST_SET_HINT, EvaluationResult, add_held_out_set
from nmt.runs.held_out import HeldOutSet
from nmt.scoring.labels import ConfusionMatrix
from nmt.training.callbacks import TrainingCallback


def evaluate_classifier(
    classifier: Classifier, callback: TrainingCallback
) -> dict[str, EvaluationResult]:
    """Return the metrics of `classifier` by test set name, and send notices to `callback`."""
    notes: list[str] = []
    try:
        test_sets = read_labeled_test_sets(classifier.recipe.data, classifier.labels, notes)
    except MissingFileError as error:
        raise MissingFileError(error.path, MOVED_TEST_SET_HINT) from None
    test_sets = add_held_out_set(classifier.run, test_sets, _convert_held_out_set)
    for note in [*(f"Read {test_set.origin}" for test_set in test_sets.values()), *notes]:
        callback.on_message(note)
    results = {}
    for name, test_set in test_sets.items():
        predictions = [prediction.label for prediction in classifier.classify(test_set.texts)]
        confusion = ConfusionMatrix.from_predictions(test_set.labels, predictions)
        metrics = confusion.compute_overall_metrics()
        results[name] = EvaluationResult(len(test_set), metrics, confusion)
    return results


def _convert_held_out_set(stored: HeldOutSet) -> LabeledDataset:
    return LabeledDataset(stored.sources, [label for (label,) in stored.references], stored.origin)
