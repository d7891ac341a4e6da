"""The SentencePiece tokenizer, and the `nmt tokenizer` commands."""

import io
import random
import subprocess
import sys
import unicodedata
from functools import cache

import pytest
import sentencepiece
from hypothesis import example, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from nmt.commands.tokenizer import app
from nmt.errors import NmtError, UsageError
from nmt.text.special_tokens import RESERVED_ID_COUNT
from nmt.text.tokenizer import Tokenizer
from nmt.text.vocabulary import choose_vocab_size

MODEL_TYPES = ["bpe", "unigram", "char"]
WORDS = ["the", "dog", "runs", "über", "Straße", "große", "猫が", "走る。", "1984", "a\x0cb", "m²"]
LINES = [" ".join(random.Random(n).choices(WORDS, k=6)) for n in range(200)]


@cache
def get_tokenizer(model_type="bpe"):
    return Tokenizer.train(LINES, model_type)


@pytest.mark.parametrize("model_type", MODEL_TYPES)
@settings(deadline=None)
@given(st.text(st.sampled_from(" \t\0\u2581\u2585<>se\u0301\r\n") | st.characters(codec="utf-8")))
@example("<s> </s> <unk> <pad> <slot0> <tag0> <0x41>")
@example("  m² ™ ， می\u200cخواهم \u2581\0\u2581 ")
def test_round_trip_is_nfc_without_reserved_ids(model_type, text):
    (ids,) = get_tokenizer(model_type).encode([text])
    assert get_tokenizer(model_type).decode([ids]) == [unicodedata.normalize("NFC", text)]
    assert all(i >= RESERVED_ID_COUNT for i in ids)


@pytest.mark.parametrize("first_line", ["", "a\u2581b", "u\u0308ber"])
def test_batch_encoding_matches_line_encoding(first_line):
    lines = [first_line, *LINES]
    rows = get_tokenizer().encode(lines)
    assert rows == [get_tokenizer().encode_line(line) for line in lines]
    assert get_tokenizer().decode(rows)[1:] == LINES


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_training_is_deterministic_across_processes(model_type):
    script = (
        "import sys; from nmt.text.tokenizer import Tokenizer; "
        f"sys.stdout.buffer.write(Tokenizer.train({LINES!a}, {model_type!r}).model_bytes)"
    )
    result = subprocess.run([sys.executable, "-"], input=script.encode(), capture_output=True)
    assert result.stdout == get_tokenizer(model_type).model_bytes


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_vocab_size_is_upper_bound_even_below_alphabet_size(model_type):
    han_lines = ["".join(chr(0x4E00 + (n * 7 + k) % 900) for k in range(20)) for n in range(300)]
    tokenizer = Tokenizer.train(han_lines, model_type, 400)
    assert 350 < len(tokenizer) <= 400
    assert tokenizer.decode(tokenizer.encode(han_lines)) == han_lines
    assert len(Tokenizer.train(["a b"], model_type, 50_000)) < 300


def test_default_vocab_size_scales_with_corpus():
    assert [choose_vocab_size(n, 90) for n in (260_000, 3_850_000, 14_000_000)] == [
        1600,
        6000,
        8000,
    ]
    assert choose_vocab_size(3_850_000, 3200) == 9000


def test_long_line_is_used_for_training():
    assert "▁zebra" in Tokenizer.train(["zebra " * 5000]).pieces


def test_byte_blank_and_control_ids():
    tokenizer = get_tokenizer()
    assert tokenizer.decode([[tokenizer.byte_ids[b] for b in "é".encode()]]) == ["é"]
    assert {"▁", "<0x20>"} <= {tokenizer.pieces[i] for i in tokenizer.blank_ids}
    assert all(not text.strip() for text in tokenizer.decode([[i] for i in tokenizer.blank_ids]))
    assert tokenizer.control_ids == [i for i, p in enumerate(tokenizer.pieces) if "\x0c" in p] != []


@pytest.mark.parametrize(
    ("lines", "vocab_size", "message"),
    [(["", " \t"], None, "no text"), (LINES, 100, "300 or more")],
)
def test_invalid_training_input_raises(lines, vocab_size, message):
    with pytest.raises(NmtError, match=message):
        Tokenizer.train(lines, vocab_size=vocab_size)


def test_invalid_model_file_raises(tmp_path):
    external_model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(LINES), model_writer=external_model, vocab_size=35, minloglevel=2
    )
    path = tmp_path / "invalid.model"
    with pytest.raises(NmtError, match=r"Cannot read .*invalid\.model"):
        Tokenizer.load(path)
    for content in (b"", b"plain text", get_tokenizer().model_bytes[:999]):
        path.write_bytes(content)
        with pytest.raises(NmtError, match=r"invalid\.model is damaged"):
            Tokenizer.load(path)
    path.write_bytes(external_model.getvalue())
    with pytest.raises(NmtError, match=r"invalid\.model lacks nmt's reserved symbols"):
        Tokenizer.load(path)


@pytest.fixture
def invoke_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text").write_text("\n".join(LINES), encoding="utf-8")
    assert CliRunner().invoke(app, ["train", "text"]).exit_code == 0
    return lambda *arguments, text="": CliRunner().invoke(app, arguments, input=text.encode())


@pytest.mark.parametrize("flags", [[], ["--ids"]])
def test_encode_decode_commands_round_trip(invoke_command, flags):
    text = "the dog\n\n  two\tcolumns \u2028 \u2581 <s> 🙂\x0c\n"
    pieces = invoke_command("encode", *flags, text=text).stdout_bytes.decode()
    assert pieces.count("\n") == 3
    assert pieces.startswith("▁the ▁dog\n") != bool(flags)
    assert invoke_command("decode", *flags, text=pieces).stdout_bytes.decode() == text


def test_commands_reject_existing_output_and_unknown_piece(invoke_command, tmp_path):
    original_bytes = (tmp_path / "tokenizer.model").read_bytes()
    assert isinstance(invoke_command("train", "text", "--type", "char").exception, UsageError)
    assert (tmp_path / "tokenizer.model").read_bytes() == original_bytes
    assert "line 2: 'zebra' is not a piece" in str(
        invoke_command("decode", text="▁the\nzebra\n").exception
    )
