"""Multi30k for the benchmark: the baselines' tokenization, the translation workload, and BLEU."""

import functools
import os
from collections.abc import Iterable
from pathlib import Path

import sacrebleu
import sentencepiece

from nmt.errors import NmtError
from nmt.io.text_files import read_lines
from tests.benchmarks.workspace import CHECKOUT, get_or_build

VOCAB_SIZE = 8000
WORKLOAD_LINE_COUNT = 10_000
WARM_UP_LINE_COUNT = 200


def get_directory() -> Path:
    """Return Multi30k's directory, or raise `NmtError` if it has not been downloaded."""
    directory = Path(os.environ.get("NMT_DATA", CHECKOUT / "data")).resolve() / "multi30k"
    if not (directory / "train.en.gz").exists():
        raise NmtError(
            f"Multi30k is not in {directory}. Set NMT_DATA to the directory that contains "
            "multi30k/, or download it with `nmt train multi30k-en-de`."
        )
    return directory


@functools.cache
def read_training_lines(language: str) -> list[str]:
    return read_lines(get_directory() / f"train.{language}.gz")


@functools.cache
def load_workload() -> dict[str, str]:
    """Return the first distinct source lines of the training set, mapped to their references."""
    references: dict[str, str] = {}
    for source, target in zip(read_training_lines("en"), read_training_lines("de"), strict=True):
        if len(references) < WORKLOAD_LINE_COUNT:
            references.setdefault(source, target)
    return references


def read_validation_lines(language: str) -> list[str]:
    return read_lines(get_directory() / f"val.{language}.gz")


def read_warm_up_lines() -> list[str]:
    """Return lines that are not in the workload, so that caching translations gains nothing."""
    return read_validation_lines("en")[:WARM_UP_LINE_COUNT]


def compute_bleu(sources: list[str], translations: list[str]) -> float:
    references = [load_workload()[source] for source in sources]
    if len(translations) != len(references):
        raise NmtError(f"Expected {len(sources)} translations, but got {len(translations)}.")
    return sacrebleu.corpus_bleu(translations, [references]).score


@functools.cache
def load_tokenizer() -> sentencepiece.SentencePieceProcessor:
    def train_tokenizer(output_directory: Path) -> None:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(read_training_lines("en") + read_training_lines("de")),
            model_prefix=str(output_directory / "joint"),
            model_type="bpe",
            vocab_size=VOCAB_SIZE,
            character_coverage=1.0,
            minloglevel=2,
        )

    model_path = get_or_build("tokenizer", train_tokenizer) / "joint.model"
    return sentencepiece.SentencePieceProcessor(str(model_path))


def encode_pieces(lines: list[str]) -> list[str]:
    return [" ".join(pieces) for pieces in load_tokenizer().encode(lines, out_type=str)]


def decode_pieces(lines: list[str]) -> list[str]:
    return [load_tokenizer().decode_pieces(line.split()) for line in lines]


def count_tokens(lines: list[str]) -> int:
    """Count the pieces of `lines` plus one EOS each, always in the baselines' vocabulary."""
    return sum(len(ids) + 1 for ids in load_tokenizer().encode(lines))


def get_baseline_data_directory() -> Path:
    """Return a directory with the tokenized training text and each baseline's vocabulary file."""

    def write_files(output_directory: Path) -> None:
        for language in ("en", "de"):
            write_lines(
                output_directory / f"train.{language}", encode_pieces(read_training_lines(language))
            )
        special_tokens = ("<unk>", "<s>", "</s>")
        pieces = load_tokenizer().id_to_piece(list(range(VOCAB_SIZE)))
        pieces = [piece for piece in pieces if piece not in special_tokens]
        write_lines(output_directory / "eole.vocab", (f"{piece}\t1" for piece in pieces))
        write_lines(output_directory / "marian.vocab", ["</s>", "<unk>", "<s>", *pieces])

    return get_or_build("pieces", write_files)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
