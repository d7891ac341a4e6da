"""`nmt rescore`: the model's log-probability of sentence pairs."""

from collections.abc import Iterator, Sequence

from nmt.commands.common.options import (
    DeviceOption,
    EncodingOption,
    EnsembleOption,
    LengthPenaltyOption,
    PrecisionOption,
    SourceFileArgument,
    TargetFileArgument,
    resolve_translation_runs,
)


def run_rescore(
    source_path: SourceFileArgument = None,
    target_path: TargetFileArgument = None,
    run_directories: EnsembleOption = None,
    length_penalty: LengthPenaltyOption = None,
    precision: PrecisionOption = None,
    device: DeviceOption = "auto",
    encoding: EncodingOption = "utf-8",
) -> None:
    """Score sentence pairs with the model, for filtering and reranking. Higher is more probable.

    Each output line has the length-normalized score, the log-probability and the token count.

    \b
    Examples:
      nmt rescore crawl.en crawl.de
      printf 'A dog runs.\\tEin Hund rennt.\\n' | nmt rescore
    """
    from nmt.commands.common.pair_output import print_pair_results
    from nmt.data.parallel.pair_stream import stream_pairs
    from nmt.inference.translator import Translator

    run_directories = resolve_translation_runs(run_directories)
    translator = Translator(run_directories, device=device, precision=precision)

    def format_scores(sources: Sequence[str], targets: Sequence[str]) -> Iterator[str]:
        for result in translator.rescore(sources, targets, length_penalty=length_penalty):
            yield f"{result.score:.4f}\t{result.log_probability:.4f}\t{result.tokens}"

    print_pair_results(stream_pairs(source_path, target_path, encoding), format_scores)
