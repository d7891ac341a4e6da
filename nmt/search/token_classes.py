"""Token classes of one bit each, so that a row's set of allowed tokens is one integer mask."""

from collections.abc import Iterable

import numpy as np

from nmt.search.beam_search import IntArray
from nmt.text.special_tokens import EOS, PLACEHOLDER_IDS, RESERVED_ID_COUNT

# Placeholder i is bit i, and the other classes follow.
EOS_CLASS, TEXT_CLASS, WHITESPACE_CLASS = (1 << len(PLACEHOLDER_IDS) + bit for bit in range(3))

# UTF-8 continuation bytes, by their first hexadecimal digit.
_BYTES_8X, _BYTES_9X, _BYTES_AX_BX = (WHITESPACE_CLASS << bit for bit in (1, 2, 3))
CONTINUATION_CLASSES = _BYTES_8X | _BYTES_9X | _BYTES_AX_BX
LEAD_BYTE_CLASS = _BYTES_AX_BX << 1
_CONTINUATION_RANGES = {
    _BYTES_8X: range(0x80, 0x90),
    _BYTES_9X: range(0x90, 0xA0),
    _BYTES_AX_BX: range(0xA0, 0xC0),
}

# UTF-8 (Unicode, table 3-7) as a finite automaton. State 0 is a character boundary.
_UTF8_STATES = [  # (lead bytes that enter the state, classes that it accepts, next state)
    ((), 0, 0),
    (range(0xC3, 0xE0), CONTINUATION_CLASSES, 0),
    ((0xC2,), _BYTES_AX_BX, 0),  # C2 80 to C2 9F are control characters
    ((*range(0xE1, 0xED), 0xEE, 0xEF), CONTINUATION_CLASSES, 1),
    ((0xE0,), _BYTES_AX_BX, 1),
    ((0xED,), _BYTES_8X | _BYTES_9X, 1),
    (range(0xF1, 0xF4), CONTINUATION_CLASSES, 3),
    ((0xF0,), _BYTES_9X | _BYTES_AX_BX, 3),
    ((0xF4,), _BYTES_8X, 3),
]
UTF8_ALLOWED_CLASSES = np.array([classes for _, classes, _ in _UTF8_STATES])
UTF8_NEXT_STATES = np.array([next_state for _, _, next_state in _UTF8_STATES])


def classify_tokens(
    padded_vocab_size: int,
    vocab_size: int,
    byte_ids: range,
    blank_ids: Iterable[int],
    control_ids: Iterable[int],
) -> tuple[IntArray, IntArray]:
    """Return the class of each of `padded_vocab_size` tokens, and the UTF-8 state that it enters.

    Class 0 is never emitted. It includes `control_ids` and the padding beyond `vocab_size`.
    """
    token_classes = np.zeros(padded_vocab_size, np.int64)
    entry_states = np.zeros(padded_vocab_size, np.int64)
    token_classes[RESERVED_ID_COUNT:vocab_size] = TEXT_CLASS
    token_classes[list(blank_ids)] = WHITESPACE_CLASS
    token_classes[list(control_ids)] = 0
    token_classes[EOS] = EOS_CLASS
    token_classes[PLACEHOLDER_IDS] = 1 << np.arange(len(PLACEHOLDER_IDS))

    byte_slice = slice(byte_ids.start, byte_ids.stop)
    byte_classes, byte_entry_states = token_classes[byte_slice], entry_states[byte_slice]  # views
    byte_classes[:] = 0
    byte_classes[0x20], byte_classes[0x21:0x7F] = WHITESPACE_CLASS, TEXT_CLASS
    for token_class, byte_range in _CONTINUATION_RANGES.items():
        byte_classes[byte_range] = token_class
    for state, (lead_bytes, _, _) in enumerate(_UTF8_STATES):
        byte_classes[list(lead_bytes)], byte_entry_states[list(lead_bytes)] = LEAD_BYTE_CLASS, state
    return token_classes, entry_states
