"""`nmt align` against eflomal: `python -m tests.benchmarks.alignment RUN PAIRS GOLD`.

PAIRS has tokenized lines of `source ||| target`. GOLD has their links, with 1-based indices: `i-j`
is sure and `ipj` possible. eflomal (`pip install eflomal`) trains on the run's corpus and PAIRS.
"""

import re
import sys
import tempfile
from pathlib import Path

import nmt
from nmt.data.parallel.corpus import prepare_parallel_corpus
from nmt.io.text_files import read_lines

Links = set[tuple[int, int, int]]  # the indices of the pair, source word and target word


def parse_links(lines, separators="-", index_base=0) -> Links:
    return {
        (pair_index, int(i) - index_base, int(j) - index_base)
        for pair_index, line in enumerate(lines)
        for i, j in re.findall(rf"(\d+)[{separators}](\d+)", line)
    }


def format_row(name: str, predicted: Links, sure: Links, possible: Links) -> str:
    """Format the alignment error rate, precision and recall of `predicted` (Och and Ney 2003)."""
    possible_count, sure_count = len(predicted & possible), len(predicted & sure)
    precision, recall = possible_count / len(predicted), sure_count / len(sure)
    error_rate = 1 - (possible_count + sure_count) / (len(predicted) + len(sure))
    return f"| {name} | {100 * error_rate:.1f} | {100 * precision:.1f} | {100 * recall:.1f} |"


def align_with_eflomal(recipe, sources, targets) -> tuple[Links, Links]:
    """Return the forward and reverse links between `sources` and `targets`."""
    from eflomal import Aligner

    train = prepare_parallel_corpus(recipe.data, recipe.source_lang, recipe.target_lang).train
    sides = (
        [*test_lines, *(" ".join(re.findall(r"\w+|\S", line)) for line in train_lines)]
        for test_lines, train_lines in ((sources, train.sources), (targets, train.targets))
    )
    with tempfile.TemporaryDirectory() as directory:
        forward, reverse = Path(directory, "forward"), Path(directory, "reverse")
        Aligner().align(*sides, links_filename_fwd=str(forward), links_filename_rev=str(reverse))
        return tuple(parse_links(read_lines(path)[: len(sources)]) for path in (forward, reverse))


def main(run_directory: str, pairs_path: str, gold_path: str) -> None:
    pairs = (line.split("|||") for line in read_lines(Path(pairs_path)))
    sources, targets = zip(*pairs, strict=True)
    gold_lines = read_lines(Path(gold_path))
    gold_links = [parse_links(gold_lines, separators, index_base=1) for separators in ("-", "-p")]
    translator = nmt.load(run_directory)
    nmt_links = {
        (pair_index, *link)
        for pair_index, links in enumerate(translator.align(sources, targets))
        for link in links
    }
    forward, reverse = align_with_eflomal(translator.recipe, sources, targets)
    print("| Aligner | Error rate | Precision | Recall |\n|---|---|---|---|")
    print(format_row("`nmt align`", nmt_links, *gold_links))
    print(format_row("eflomal, one direction", forward, *gold_links))
    print(format_row("eflomal, links found in both directions", forward & reverse, *gold_links))


if __name__ == "__main__":
    main(*sys.argv[1:])
