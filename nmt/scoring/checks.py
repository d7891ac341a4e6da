"""Input checks that sacreBLEU lacks: argument shapes, line counts, tokenization and encoding."""

import re
from collections.abc import Iterable, Mapping, Sequence

from nmt.errors import NmtError

_SUBWORD_MARKER = re.compile(
    r"""
      ▁ | <0x[0-9A-F]{2}>       # SentencePiece, and its byte fallback
    | (?<=[^\s@])@@(?=\s|$)     # subword-nmt
    | (?<=\s)\#\#(?=\w)         # WordPiece
    | ￭                         # OpenNMT
    | </w>                      # end-of-word BPE
    """,
    re.VERBOSE,
)
# Accented letters encoded as UTF-8 and decoded as Latin-1 or cp1252.
_MOJIBAKE = re.compile(r"(?<=[a-z])Ã[\x80-\xbfŸ]")


def validate_sentences(texts: Iterable[str], name: str) -> list[str]:
    """Return `texts` as a list of strings, or raise an `NmtError` that refers to it as `name`."""
    if isinstance(texts, str | bytes | Mapping | set) or not isinstance(texts, Iterable):
        raise NmtError(f"{name} must be a list of sentences, not of type {type(texts).__name__}.")
    lines = list(texts)
    for position, line in enumerate(lines, 1):
        if not isinstance(line, str):
            raise NmtError(
                f"{name}: item {position} is of type {type(line).__name__}, not a string."
            )
    return lines


def validate_line_counts(
    texts: Sequence[tuple[str, Sequence[str]]],
    remedy: str = "Each translation must be on the same line as its reference.",
) -> None:
    """Raise `NmtError` unless all `texts`, which are `(name, lines)`, have the same line count.

    sacreBLEU would truncate to the shortest. The message ends with the likely cause, or `remedy`.
    """
    first_name, first_lines = texts[0]
    for name, lines in texts[1:]:
        if len(lines) != len(first_lines):
            raise NmtError(
                f"Line counts differ: {first_name} has {len(first_lines):,} and {name} has "
                f"{len(lines):,}. {_diagnose_count_mismatch(first_lines, lines) or remedy}"
            )


def _diagnose_count_mismatch(*texts: Sequence[str]) -> str | None:
    shorter, longer = sorted(texts, key=len)
    if not shorter:
        return "One of them is empty."
    if any("\r" in line for line in shorter):
        return (
            "The shorter one contains carriage returns, which are not line terminators. "
            "Save it with LF or CRLF line endings."
        )
    if not any(line.strip() for line in longer[len(shorter) :]):
        return (
            "The longer one ends in blank lines, which may be empty translations or padding. "
            "If padding, remove them."
        )
    return None


def find_text_warnings(lines: Sequence[str], name: str, expect_tokenized: bool) -> list[str]:
    """Return warnings, prefixed with `name`, about text in `lines` that distorts scores.

    `expect_tokenized` suppresses the warning about tokenized text.
    """
    messages = []
    if occurrences := _format_occurrences(_SUBWORD_MARKER, lines):
        messages.append(
            f"{name}: subword markers {occurrences}. Subword-level scores are not comparable with "
            "word-level scores. Decode the text first, for example with `nmt tokenizer decode`."
        )
    elif not expect_tokenized and sum(line.endswith(" .") for line in lines) > len(lines) / 3:
        messages.append(
            f"{name}: many lines end in ' .' and look tokenized. Scores are comparable only on "
            "detokenized text."
        )
    if occurrences := _format_occurrences(_MOJIBAKE, lines):
        messages.append(
            f"{name}: mojibake {occurrences}. UTF-8 was probably decoded with another encoding."
        )
    if len(lines) == 1 and "\r" in lines[0]:
        messages.append(
            f"{name}: scored as one line, since a lone carriage return is not a line terminator."
        )
    return messages


def _format_occurrences(pattern: re.Pattern[str], lines: Sequence[str]) -> str | None:
    matches = [
        (line_number, match)
        for line_number, match in enumerate(map(pattern.search, lines), 1)
        if match
    ]
    if not matches:
        return None
    line_number, match = matches[0]
    return f"in {len(matches):,} of {len(lines):,} lines (first '{match[0]}' in line {line_number})"
