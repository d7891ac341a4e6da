"""Several corpora with weights and tags."""

from collections import Counter

import numpy as np
import pytest

import nmt
from nmt.config.data import ParallelDataConfig
from nmt.config.validation import validate_config
from nmt.data.dataset import TokenizedDataset
from nmt.data.parallel.corpus import prepare_parallel_corpus
from nmt.data.parallel.sampling import CorpusSlice, WeightedCorpusSampler
from nmt.errors import NmtError
from nmt.models.seq2seq import Seq2Seq
from nmt.runs.run import Run
from nmt.text.special_tokens import EOS, PAD, TAG_IDS
from tests.helpers.corpora import make_numbered_pairs


@pytest.fixture
def write_table(tmp_path):
    def write_table(name, pairs, **options):
        path = tmp_path / f"{name}.tsv"
        path.write_text("".join(f"{s}\t{t}\n" for s, t in [("en", "de"), *pairs]), "utf-8")
        return {"path": path, **options}

    return write_table


def prepare_corpus(*train, **data):
    return prepare_parallel_corpus(
        validate_config(ParallelDataConfig, {"train": list(train), **data}, "recipe"), "en", "de"
    )


def test_epoch_repeats_pairs_according_to_weight():
    sampler = WeightedCorpusSampler(
        [CorpusSlice(10, 3), CorpusSlice(100, 0.25), CorpusSlice(10, 1.5), CorpusSlice(5, 0.001)]
    )
    epochs = [Counter(sampler.sample_epoch(1, epoch).tolist()) for epoch in range(4)]
    for counts in epochs:
        assert [counts[index] for index in range(10)] == [3] * 10
        assert sorted(counts[index] for index in range(10, 110)) == [0] * 75 + [1] * 25
        assert sorted(counts[index] for index in range(110, 120)) == [1] * 5 + [2] * 5
        assert sum(counts[index] for index in range(120, 125)) == 1
    assert all(sum(counts[index] for counts in epochs) == 1 for index in range(10, 110))
    same_seed, other_seed = (Counter(sampler.sample_epoch(seed, 0).tolist()) for seed in (1, 2))
    assert same_seed == epochs[0] != other_seed


def test_tag_is_prepended_to_the_source():
    sampler = WeightedCorpusSampler(
        [CorpusSlice(1), CorpusSlice(1, tag="a"), CorpusSlice(1, tag="b"), CorpusSlice(1, 2, "a")]
    )
    sources, indices = TokenizedDataset.from_lists([[50, 51], [52], [53], [54, 55]]), np.arange(4)
    assert sampler.prepend_tags(sources.get_padded_batch(indices[:3]), indices[:3]).tolist() == [
        [50, 51, EOS],
        [TAG_IDS[0], 52, EOS],
        [TAG_IDS[1], 53, EOS],
    ]
    assert sampler.prepend_tags(sources.get_padded_batch(indices[::3]), indices[::3]).tolist() == [
        [50, 51, EOS, PAD],
        [TAG_IDS[0], 54, 55, EOS],
    ]


def test_tagged_corpus_is_never_held_out_and_does_not_leak(write_table):
    real = make_numbered_pairs(200)
    synthetic = [(f"made {source}", target) for source, target in real]
    synthetic += [(source, f"made {target}") for source, target in real]
    real_only = prepare_corpus(write_table("real", real))
    mixed = prepare_corpus(
        write_table("back", synthetic, tag="synthetic", weight=0.5), write_table("real", real)
    )
    assert mixed.held_out == real_only.held_out
    for held_out in mixed.held_out.values():
        assert set(held_out.sources).isdisjoint(mixed.train.sources)
        assert {text for (text,) in held_out.references}.isdisjoint(mixed.train.targets)
    report = "\n".join(mixed.report.format_lines())
    assert "dropped 40 tagged, with a held-out sentence (back.tsv line " in report
    assert (
        "An epoch has 360 pairs:\n"
        "  180 (50%) from back.tsv: 360 at weight 0.5, tag synthetic\n"
        "  180 (50%) from real.tsv: 180 at weight 1\n"
    ) in report


def test_back_translated_reference_counts_as_overlap(write_table):
    real, test = make_numbered_pairs(100)[:90], make_numbered_pairs(100)[90:]
    synthetic = write_table(
        "back", [(f"made {source}", target) for source, target in test[:4]], tag="bt"
    )
    corpus = prepare_corpus(write_table("real", real), synthetic, test=write_table("test", test))
    assert "Test set 'test': 10 sentences, 4 of them in training" in corpus.report.format_lines()


def test_deduplication_prefers_untagged_then_highest_weight(write_table):
    pairs, valid = make_numbered_pairs(100), write_table("valid", [("a b", "c d")])
    entries = write_table("a", pairs, tag="a", weight=9), write_table("b", pairs[:60])
    corpus = prepare_corpus(
        *entries, write_table("c", pairs[:10], weight=3), valid=valid, test=valid
    )
    assert corpus.sampler.slices == [CorpusSlice(40, 9, "a"), CorpusSlice(50), CorpusSlice(10, 3)]


def test_fingerprints_omit_default_weights_and_file_boundaries(write_table):
    pairs = make_numbered_pairs(100)
    expected = prepare_corpus(write_table("all", pairs)).fingerprints
    assert set(expected) == {"data.train", "data.valid"}
    assert (
        prepare_corpus(
            write_table("a", pairs[:30], weight=1), write_table("b", pairs[30:])
        ).fingerprints
        == expected
    )
    halves = write_table("a", pairs[:30], weight=2), write_table("b", pairs[30:], weight=2)
    assert (
        prepare_corpus(*halves).fingerprints
        == prepare_corpus(write_table("all", pairs, weight=2)).fingerprints
    )


def test_published_corpus_can_be_combined_with_files(write_table, tmp_path, monkeypatch):
    (tmp_path / "tatoeba").mkdir()
    (tmp_path / "tatoeba/deu.txt").write_text("".join(f"go {n}\tgeh {n}\n" for n in range(100)))
    monkeypatch.setenv("NMT_DATA", str(tmp_path))
    own = [(f"run {n}", f"lauf {n}") for n in range(40)]
    mixed = prepare_corpus({"corpus": "tatoeba", "weight": 2}, write_table("own", own, tag="own"))
    assert mixed.sampler.slices == [CorpusSlice(90, 2), CorpusSlice(40, 1, "own")]
    assert mixed.held_out == prepare_corpus(corpus="tatoeba").held_out
    assert len(prepare_corpus(write_table("own", own), corpus="tatoeba").train) == 36


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([{"tag": "a"}], "every entry of train has a tag"),
        ([{"weight": 0}], "train.0.weight should be greater than 0"),
        ([{"corpus": "tatoeba"}], "path cannot be combined with corpus"),
        ([{}, *({"tag": f"t{n}"} for n in range(9))], "9 different tags. Use 8"),
    ],
)
def test_invalid_corpus_entries_are_rejected(write_table, entries, message):
    pairs = make_numbered_pairs(400)
    with pytest.raises(NmtError, match=message):
        prepare_corpus(*(write_table(n, pairs[n::10], **entry) for n, entry in enumerate(entries)))


def test_training_applies_weights_and_tags_and_rejects_changes_on_resume(
    recipe, write_table, monkeypatch
):
    def run_training(**options):
        extra = write_table(
            "extra", [(f"The cat {n}.", f"Die Katze {n}.") for n in range(50)], **options
        )
        own = {"source": recipe.with_name("train.en"), "target": recipe.with_name("train.de")}
        settings = {"data.train": [own, extra], "training.max_steps": None}
        return nmt.train(recipe, recipe.with_name("run"), settings | {"training.max_epochs": 1})

    forward, first_token_counts = Seq2Seq.forward, Counter()

    def record_forward(model, source, target):
        first_token_counts.update(source[:, 0].tolist())
        return forward(model, source, target)

    monkeypatch.setattr(Seq2Seq, "forward", record_forward)
    run = Run(run_training(weight=3, tag="synthetic"))
    assert first_token_counts[TAG_IDS[0]] == 150
    assert run.read_metrics("train")[-1]["tokens"] == run.manifest.corpus_stats["target_tokens"]
    with pytest.raises(NmtError, match=r"data\.train\.weight"):
        run_training(weight=2, tag="synthetic")
    with pytest.raises(NmtError, match=r"data\.train\.tag"):
        run_training(weight=3, tag="other")
    assert run_training(weight=3, tag="synthetic").was_finished
