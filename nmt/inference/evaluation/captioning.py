"""Evaluation of a captioning run."""

from nmt.data.captions.corpus import list_examples, read_caption_split
from nmt.errors import NmtError
from nmt.inference.captioner import Caption, Captioner
from nmt.inference.evaluation.base import MOVED_TEST_SET_HINT, EvaluationResult, add_held_out_set
from nmt.runs.held_out import HeldOutSet
from nmt.scoring.captions import CaptionScorer
from nmt.training.callbacks import TrainingCallback

CaptionExamples = list[tuple[str, list[str]]]  # Image paths and their reference captions.


def evaluate_captioner(
    captioner: Captioner, callback: TrainingCallback, *, beam: int | None = None
) -> dict[str, EvaluationResult]:
    """Return BLEU-1 to BLEU-4 of `captioner` with beam size `beam`, under the name "test".

    Unreadable images are skipped and reported to `callback`.
    """
    examples = _read_test_set(captioner, callback)
    captions, references = [], []
    results = captioner.iter_captions([path for path, _ in examples], beam=beam)
    for index, result in enumerate(results):
        if isinstance(result, Caption):
            captions.append(result.text)
            references.append(examples[index][1])
        else:
            callback.on_message(f"Skipped: {result}")
        callback.on_preprocessing_progress("Captioning", index + 1, len(examples))
    if not captions:
        raise NmtError(f"No image of the test set can be read. {MOVED_TEST_SET_HINT}")
    scores = CaptionScorer(references).score(captions)
    metrics = {"bleu": scores.bleu[-1]}
    metrics |= {f"bleu{order}": value for order, value in enumerate(scores.bleu, 1)}
    return {"test": EvaluationResult(len(captions), metrics, scores)}


def _read_test_set(captioner: Captioner, callback: TrainingCallback) -> CaptionExamples:
    data = captioner.recipe.data
    if not (data.test or data.corpus):
        return add_held_out_set(captioner.run, {}, _convert_held_out_set)["test"]
    try:
        split = read_caption_split(data, "test", callback.on_message, callback.on_download_progress)
        return list_examples(split)
    except NmtError as error:
        raise NmtError(f"{error}\n{MOVED_TEST_SET_HINT}") if data.test else error from None


def _convert_held_out_set(stored: HeldOutSet) -> CaptionExamples:
    return list(zip(stored.sources, stored.references, strict=True))
