"""`nmt align`: word alignments of sentence pairs."""

from collections.abc import Iterator, Sequence

from nmt.commands.common.options import (
    DeviceOption,
    EncodingOption,
    EnsembleOption,
    PrecisionOption,
    SourceFileArgument,
    TargetFileArgument,
    resolve_translation_runs,
)


def run_align(
    source_path: SourceFileArgument = None,
    target_path: TargetFileArgument = None,
    run_directories: EnsembleOption = None,
    precision: PrecisionOption = None,
    device: DeviceOption = "auto",
    encoding: EncodingOption = "utf-8",
) -> None:
    """Print the word alignments of sentence pairs in Pharaoh format: source-target, from index 0.

    Words are split at whitespace, so tokenize the input first to align punctuation or Chinese.

    \b
    Examples:
      nmt align corpus.en corpus.de
      echo 'A dog runs ||| Ein Hund rennt' | nmt align
    """
    from nmt.commands.common.pair_output import print_pair_results
    from nmt.data.parallel.pair_stream import stream_pairs
    from nmt.inference.translator import Translator

    run_directories = resolve_translation_runs(run_directories)
    translator = Translator(run_directories, device=device, precision=precision)

    def format_alignments(sources: Sequence[str], targets: Sequence[str]) -> Iterator[str]:
        for links in translator.align(sources, targets):
            yield " ".join(f"{i}-{j}" for i, j in links)

    print_pair_results(stream_pairs(source_path, target_path, encoding), format_alignments)
