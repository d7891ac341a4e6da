import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.config.data import ParallelDataConfig
from nmt.data.pairs import SentencePairs
from nmt.data.parallel.corpus import prepare_parallel_corpus, read_test_sets
from nmt.data.splits import select_held_out
from nmt.errors import NmtError
from tests.helpers.corpora import make_numbered_pairs


@pytest.fixture
def write_files(tmp_path):
    def write_files(pairs, name="train"):
        paths = {"source": tmp_path / f"{name}.en", "target": tmp_path / f"{name}.de"}
        for path, side in zip(paths.values(), zip(*pairs, strict=True), strict=True):
            path.write_text("\n".join(side) + "\n", encoding="utf-8")
        return paths

    return write_files


def prepare_corpus(hold_out_test=None, **data):
    return prepare_parallel_corpus(
        ParallelDataConfig(**data), "en", "de", hold_out_test=hold_out_test
    )


def test_filtered_pairs_are_dropped_on_both_sides_and_reported(write_files):
    valid_pairs = make_numbered_pairs(40)
    invalid_pairs = [
        ("", "allein"),
        valid_pairs[0],
        ("a " * 600, "b " * 600),
        ("Hi", "lang " * 90),
        ("alone", " "),
    ]
    test = write_files([valid_pairs[1], *invalid_pairs], "test")
    corpus = prepare_corpus(
        train=write_files(valid_pairs[:2] + invalid_pairs + valid_pairs[2:]), valid=test, test=test
    )
    assert list(zip(*corpus.train.sides, strict=True)) == valid_pairs
    assert corpus.report.format_lines()[:5] == [
        "Read 45 pairs from train.en and train.de; training on 40.",
        "  dropped 1 duplicate (line 4)",
        "  dropped 2 empty (line 3, line 7)",
        "  dropped 1 too long (line 5)",
        "  dropped 1 with an odd length ratio (line 6)",
    ]
    assert "Test set 'test': 6 sentences, 2 of them in training" in corpus.report.format_lines()


def test_line_count_mismatch_names_both_files_and_counts(write_files):
    train = write_files(make_numbered_pairs(30))
    train["target"].write_text("eins\nzwei\n")
    with pytest.raises(NmtError, match=r"train.en has 30 lines but .*train.de has 2\."):
        prepare_corpus(train=train)


def test_length_ratio_is_relative_to_the_corpus_median(write_files):
    corpus = prepare_corpus(
        train=write_files([(en * 3, "字" * (len(en) // 5)) for en, _ in make_numbered_pairs(200)])
    )
    assert corpus.report.dropped == {}


def test_exceeding_max_dropped_raises_and_names_the_keys(write_files):
    train = write_files(make_numbered_pairs(200))
    with pytest.raises(NmtError, match=r"too long .*data.max_length.*data.max_dropped"):
        prepare_corpus(train=train, max_length=100)
    assert (
        max(map(len, prepare_corpus(train=train, max_length=100, max_dropped=0.9).train.targets))
        <= 100
    )


def test_line_shift_produces_a_warning(write_files):
    sources, targets = zip(*make_numbered_pairs(1000), strict=True)
    assert (
        prepare_corpus(train=write_files(zip(sources, targets, strict=True))).report.warnings == []
    )
    shifted = write_files(zip(sources, targets[:730] + targets[731:], strict=False))
    (warning,) = prepare_corpus(train=shifted).report.warnings
    assert "from about line 731: each source fits the target 1 above" in warning


@settings(deadline=None)
@given(st.sets(st.tuples(st.integers(0, 99), st.integers(0, 99)), min_size=10, max_size=40))
def test_held_out_splits_are_disjoint_and_direction_independent(id_pairs):
    id_pairs = [*id_pairs, *((n, n) for n in range(100, 110))]
    pairs = SentencePairs([f"s{s}" for s, _ in id_pairs], [f"t{t}" for _, t in id_pairs])
    split = select_held_out(pairs, ["valid", "test"])
    assert split == select_held_out(SentencePairs(pairs.targets, pairs.sources), ["valid", "test"])
    for indices in split.values():
        assert indices
        for side in pairs.sides:
            outside = (text for index, text in enumerate(side) if index not in indices)
            assert {side[index] for index in indices}.isdisjoint(outside)


def test_held_out_source_keeps_all_references(write_files):
    pairs = make_numbered_pairs(200)
    test = prepare_corpus(train=write_files(pairs + [(en, de + "!") for en, de in pairs])).held_out[
        "test"
    ]
    assert len(test) == 10
    for source, references in zip(test.sources, test.references, strict=True):
        assert sorted(references) == [dict(pairs)[source], dict(pairs)[source] + "!"]


def test_fingerprints_depend_only_on_the_text(write_files, tmp_path):
    pairs = make_numbered_pairs(100)
    first = prepare_corpus(train=write_files(pairs))
    table = tmp_path / "pairs.tsv"
    table.write_text("".join(f"{en}\t{de}\r\n\r\n" for en, de in pairs), encoding="utf-8")
    assert prepare_corpus(train=table).fingerprints == first.fingerprints
    assert (
        prepare_corpus(train=table, test=table, hold_out_test=True).fingerprints
        == first.fingerprints
    )
    with_test = prepare_corpus(train=table, test=table).fingerprints
    assert with_test["data.train"] != first.fingerprints["data.train"]
    assert with_test["data.valid"] == first.fingerprints["data.valid"]


def test_multiple_target_files_become_multiple_references(write_files):
    first, second = (
        write_files([("a", "b"), ("", "")], "one"),
        write_files([("a", "c"), ("", "")], "two"),
    )
    test = {"source": first["source"], "target": [first["target"], second["target"]]}
    news = read_test_sets(ParallelDataConfig(train="absent.tsv", test={"news": test}), "en", "de")[
        "news"
    ]
    assert (news.sources, news.references) == (["a", ""], [["b", "c"], [""]])
    assert "two.de" in news.origin


@pytest.mark.parametrize("pairs", [[("", "")], [("a", "b")], [("a", "b"), ("a", "c"), ("a", "d")]])
def test_too_small_corpus_is_rejected(write_files, pairs):
    with pytest.raises(NmtError, match=r"no pairs|too few"):
        prepare_corpus(train=write_files(pairs))


def test_missing_test_set_error_includes_the_remedy(tmp_path):
    data = ParallelDataConfig.model_validate(
        {"train": tmp_path / "a.tsv", "test": tmp_path / "gone.tsv"}
    )
    with pytest.raises(NmtError, match=r"no file .*gone\.tsv\. If the test set has moved, repeat"):
        read_test_sets(data, "en", "de")
