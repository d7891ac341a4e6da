"""Placeholder tokens and augmentation, on a synthetic language pair with a known alignment."""

import random
import re

import pytest

from nmt.data.dataset import TokenizedDataset
from nmt.data.pairs import SentencePairs
from nmt.data.parallel.encoding import load_tokenized_corpus, write_tokenized_corpus
from nmt.data.parallel.ibm_model1 import UNALIGNED, align_pieces
from nmt.data.parallel.sampling import CorpusSlice, WeightedCorpusSampler
from nmt.text.preprocessor import Preprocessor
from nmt.text.special_tokens import PLACEHOLDER_IDS
from nmt.text.tokenizer import Tokenizer
from tests.helpers.fake_translation import encode_line

WORDS = [first + last for first in ("ba", "ko", "mi", "su", "te") for last in "dglnprvx"]
SENTENCES = [random.Random(n).sample(WORDS, 6) for n in range(600)]
SOURCES = [" ".join(words) for words in SENTENCES]
HAN = {word: chr(0x4E00 + n) for n, word in enumerate(WORDS)}
TARGETS = {  # both in reversed word order
    "spaced": [" ".join(reversed(words)).upper() for words in SENTENCES],
    "han": ["".join(HAN[word] for word in reversed(words)) for words in SENTENCES],
}
LATIN_TOKENIZER = Tokenizer.train(SOURCES + TARGETS["spaced"])
TOKENIZERS = {"spaced": LATIN_TOKENIZER, "han": Tokenizer.train(TARGETS["han"], "char")}


@pytest.fixture
def tokenize_corpus(tmp_path_factory):
    def tokenize_corpus(sources, targets, source_tokenizer, target_tokenizer, seed):
        directory, sampler = (
            tmp_path_factory.mktemp("pairs"),
            WeightedCorpusSampler([CorpusSlice(len(sources))]),
        )
        write_tokenized_corpus(
            SentencePairs(sources, targets),
            (source_tokenizer, target_tokenizer),
            sampler,
            seed,
            directory,
            lambda _: None,
        )
        return load_tokenized_corpus(directory)

    return tokenize_corpus


def join_pieces(tokenizer, ids):
    return "".join(tokenizer.pieces[i] for i in ids).replace("▁", " ")


def test_ibm_model1_recovers_reversed_word_order():
    rows = [[WORDS.index(word) for word in words] for words in SENTENCES]
    alignment = align_pieces(
        TokenizedDataset.from_lists(rows), TokenizedDataset.from_lists([row[::-1] for row in rows])
    )
    assert sum(alignment[n].tolist() == [5, 4, 3, 2, 1, 0] for n in range(600)) > 590
    assert UNALIGNED not in alignment[0]


@pytest.mark.parametrize("script", TARGETS)
def test_augmented_pairs_remain_translations(tokenize_corpus, script, monkeypatch):
    monkeypatch.setattr("nmt.data.parallel.encoding._AUGMENTATION_FRACTION", 1.0)
    target_tokenizer = TOKENIZERS[script]
    source, target = tokenize_corpus(
        SOURCES, TARGETS[script], LATIN_TOKENIZER, target_tokenizer, seed=1
    )
    assert len(source) == len(target) == 1200
    assert [source[n].tolist() for n in range(600)] == LATIN_TOKENIZER.encode(SOURCES)
    assert set(PLACEHOLDER_IDS) <= set(source.ids.tolist())
    correct_count = 0
    for n in range(600, 1200):
        placeholder_ids = [i for i in source[n] if i in PLACEHOLDER_IDS]
        assert (
            placeholder_ids
            == sorted(set(placeholder_ids))
            == sorted(i for i in target[n] if i in PLACEHOLDER_IDS)
        )
        words = re.findall("[a-z]{3}", re.sub("<.*?>", "", join_pieces(LATIN_TOKENIZER, source[n])))
        expected = "".join(HAN[w] if script == "han" else w.upper() for w in reversed(words))
        correct_count += re.sub("<.*?>| ", "", join_pieces(target_tokenizer, target[n])) == expected
    assert correct_count > 570


def test_augmentation_is_determined_by_the_seed(tokenize_corpus):
    first, same_seed, other_seed = (
        tokenize_corpus(SOURCES, TARGETS["spaced"], LATIN_TOKENIZER, LATIN_TOKENIZER, seed)[
            1
        ].ids.tolist()
        for seed in (1, 1, 2)
    )
    assert first == same_seed != other_seed


def test_shared_spans_become_the_same_placeholders_as_at_inference(tokenize_corpus):
    line = "bad {x} kog <b>mil</b> sun %s"
    source, target = tokenize_corpus(
        [line], ["%s SUN <b>MIL</b> KOG {x} BAD"], LATIN_TOKENIZER, LATIN_TOKENIZER, 1
    )
    (model_input,) = encode_line(
        line, Preprocessor(LATIN_TOKENIZER, ("xx", "yy"), 50, "".join(SOURCES))
    )
    assert source[0].tolist() == model_input.token_ids
    assert (
        join_pieces(LATIN_TOKENIZER, target[0]) == " <slot3> SUN<slot1> MIL<slot2> KOG <slot0> BAD"
    )


def test_one_sided_span_is_not_masked(tokenize_corpus):
    source, target = tokenize_corpus(
        ["bad {x} {y}"], ["{y} BAD"], LATIN_TOKENIZER, LATIN_TOKENIZER, 1
    )
    assert join_pieces(LATIN_TOKENIZER, source[0]).endswith("x<0x7D> <slot0>")
    assert join_pieces(LATIN_TOKENIZER, target[0]) == " <slot0> BAD"


@pytest.mark.parametrize("lines", [[""], ["bad"], ["?"] * 30, ["bad " * 99] * 30])
def test_corpus_without_alignable_pairs_is_tokenized(tokenize_corpus, lines):
    source, target = tokenize_corpus(lines, lines, LATIN_TOKENIZER, LATIN_TOKENIZER, 1)
    assert len(source) == len(target) >= len(lines)
