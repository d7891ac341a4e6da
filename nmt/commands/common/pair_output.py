"""The output of `nmt rescore` and `nmt align`: one line for each sentence pair."""

from collections.abc import Callable, Iterable, Sequence

from nmt.commands.common.console import write_stdout
from nmt.data.pairs import SentencePairs
from nmt.errors import LineTooLongError, NmtError

# Maps sources and targets to one output line for each pair.
PairFormatter = Callable[[Sequence[str], Sequence[str]], Iterable[str]]


def print_pair_results(
    chunks: Iterable[SentencePairs], format_pairs: PairFormatter, line_offset: int = 0
) -> None:
    """Print the lines that `format_pairs` returns for `chunks`, which follow line `line_offset`.

    If a pair is too long, every earlier pair is printed before `NmtError` is raised.
    """
    for pairs in chunks:
        try:
            write_stdout("".join(f"{line}\n" for line in format_pairs(*pairs.sides)), end="")
        except LineTooLongError as error:
            index = min(side.index(error.line) for side in pairs.sides if error.line in side)
            earlier_pairs = SentencePairs(pairs.sources[:index], pairs.targets[:index])
            print_pair_results([earlier_pairs], format_pairs, line_offset)
            raise NmtError(f"Line {line_offset + index + 1}: {error}") from None
        line_offset += len(pairs)
