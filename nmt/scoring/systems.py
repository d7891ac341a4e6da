"""Scores of one or more systems on a test set, overall and by source length."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nmt.scoring.checks import validate_line_counts
from nmt.scoring.lengths import LengthBucket, bucket_by_length
from nmt.scoring.scorer import NamedLines, Scorer, Scores


class ScoringOptions(NamedTuple):
    lang: str | None  # the target language, which selects BLEU's default tokenizer
    ter: bool  # add TER
    lowercase: bool  # ignore case
    tokenize: str | None  # BLEU's tokenizer
    confidence: bool  # add 95% confidence intervals
    by_length: bool  # add scores by source length


class SystemScores(NamedTuple):
    name: str
    scores: Scores
    by_length: list[tuple[LengthBucket, Scores]]


def score_systems(
    systems: Sequence[NamedLines],
    references: Sequence[Sequence[str]],
    sources: NamedLines | None,
    options: ScoringOptions,
    warn: Callable[[str], None],
) -> list[SystemScores]:
    """Return the scores of each of `systems` against `references`, which are given per sentence.

    Lengths are those of `sources`, or else of the first reference. `warn` receives warnings.
    """
    scorer = _build_scorer(references, options)
    totals = scorer.score(systems, options.confidence)
    results = [
        SystemScores(name, total, []) for (name, _), total in zip(systems, totals, strict=True)
    ]
    for message in scorer.get_warnings(systems):
        warn(message)
    sources = sources or ("the references", [texts[0] for texts in references])
    validate_line_counts([systems[0], sources])
    for bucket in bucket_by_length(sources[1]) if options.by_length else ():
        bucket_references = [references[index] for index in bucket.indices]
        if any(text.strip() for texts in bucket_references for text in texts):
            subsets = [
                (name, [lines[index] for index in bucket.indices]) for name, lines in systems
            ]
            bucket_scorer = _build_scorer(
                bucket_references, options._replace(tokenize=scorer.tokenizer)
            )
            bucket_scores = bucket_scorer.score(subsets, options.confidence)
            for result, scores in zip(results, bucket_scores, strict=True):
                result.by_length.append((bucket, scores))
    return results


def _build_scorer(references: Sequence[Sequence[str]], options: ScoringOptions) -> Scorer:
    return Scorer(
        references,
        options.lang,
        tokenize=options.tokenize,
        ter=options.ter,
        lowercase=options.lowercase,
    )
