"""Finding the cues of a subtitle file, and the runs of cues that one sentence spans."""

import re
from typing import NamedTuple

from nmt.documents.document import LINE_END, Document
from nmt.documents.line_layout import ends_sentence

_TIMESTAMP = r"(?:\d++:)?\d\d?:\d\d?(?:[,.:]\d{1,3})?"
TIMING = rf"[ \t]*+{_TIMESTAMP}[ \t]*+--?>[ \t]*+{_TIMESTAMP}"
LINE_START = r"(?<![^\r\n])"
NEXT_CUE = rf"(?:[ \t]*+\d++[ \t]*+{LINE_END})?{TIMING}"
# Players display all text up to the next cue, with or without blank lines before it.
SRT_TEXT = rf"(?:(?:[ \t]*+{LINE_END})++(?!{NEXT_CUE})[ \t]*+[^\r\n]++)*+"
VTT_TEXT = rf"(?:{LINE_END}(?!{NEXT_CUE})[^\r\n]++)*+"

# Text without tags, inside the tags that style the whole cue.
_UNIFORM_TEXT = re.compile(r"(?:\s|<[^<>/]++>|\{\\[^{}]*+\})*+([^<>{}]++)(?:\s|</[^<>]++>)*+")
_MAX_CUES_PER_SENTENCE = 4
_MAX_PAUSE_SECONDS = 2


class Cue(NamedTuple):
    offset: int  # of its timing
    start_seconds: float
    end_seconds: float
    text_start: int
    text: str
    is_uniform: bool  # `text` has no tags, and excludes those that enclose it.


def find_cues(document: Document, text_pattern: str) -> list[Cue]:
    """Return the cues of `document` that have text, which `text_pattern` matches.

    Raises `NmtError` for an invalid timing, or if there is none.
    """
    pattern = rf"{LINE_START}({TIMING})[^\r\n]*+({text_pattern})"
    matches = list(re.finditer(pattern, document.text))
    if not matches and not document.text.startswith("WEBVTT"):
        raise document.make_error(
            0,
            "found no timing such as 00:00:01,000 --> 00:00:02,500. If this is plain text, pass "
            "--plain.",
        )
    offsets = {match.start() for match in matches}
    for timing in re.finditer(rf"{LINE_START}[ \t]*+\d++:[^\r\n]*?-->", document.text):
        if timing.start() not in offsets:
            raise document.make_error(
                timing.start(), "invalid timing: expected the form 00:00:01,000 --> 00:00:02,500."
            )
    return [_parse_cue(match) for match in matches if match[2].strip()]


def group_cues(cues: list[Cue]) -> list[list[Cue]]:
    """Partition `cues` into runs, each of which continues a sentence from cue to cue."""
    # Where most cues end in a terminator, a missing one is evidence enough.
    is_punctuated = 2 * sum(ends_sentence(cue.text) for cue in cues) >= len(cues)
    groups: list[list[Cue]] = []
    for cue in cues:
        can_extend = groups and len(groups[-1]) < _MAX_CUES_PER_SENTENCE
        if can_extend and _is_continuation(groups[-1][-1], cue, is_punctuated):
            groups[-1].append(cue)
        else:
            groups.append([cue])
    return groups


def _is_continuation(previous: Cue, cue: Cue, is_punctuated: bool) -> bool:
    if not (previous.is_uniform and cue.is_uniform) or ends_sentence(previous.text):
        return False
    is_adjacent = 0 <= cue.start_seconds - previous.end_seconds <= _MAX_PAUSE_SECONDS
    return is_adjacent and (is_punctuated or cue.text[0].islower() or previous.text[-1] == ",")


def _parse_cue(match: re.Match[str]) -> Cue:
    start_seconds, end_seconds = map(_parse_timestamp, re.findall(_TIMESTAMP, match[1]))
    text_start, text = match.start(2), match[2]
    if uniform := _UNIFORM_TEXT.fullmatch(text):
        text_start, text = text_start + uniform.start(1), uniform[1].rstrip()
    return Cue(match.start(), start_seconds, end_seconds, text_start, text, bool(uniform))


def _parse_timestamp(timestamp: str) -> float:
    fields = timestamp.replace(",", ".").split(":")[:3]  # A fourth field counts milliseconds.
    return sum(float(field) * 60**power for power, field in enumerate(reversed(fields)))
