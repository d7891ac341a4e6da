"""Streamed reading of a corpus, and the cache that lets a resumed run skip preprocessing."""

import json
import os
import shutil
import threading
import tracemalloc

import pytest
import torch

import nmt
from nmt.config.data import ParallelDataConfig, ParallelFilesConfig
from nmt.config.loading import load_recipe
from nmt.data.fingerprints import compute_fingerprint
from nmt.data.parallel import cached_corpus, encoding
from nmt.data.parallel.corpus import prepare_parallel_corpus
from nmt.data.readers.entries import read_pairs
from nmt.errors import NmtError
from nmt.runs.locking import lock_run_directory
from nmt.runs.run import Run
from nmt.tasks.translation.builder import TranslationTaskBuilder
from nmt.text.tokenizer import Tokenizer
from tests.helpers.corpora import make_numbered_pairs, write_project
from tests.helpers.faults import MessageRecorder, flip_bit, truncate_file
from tests.helpers.paths import CHECKOUT

FORMATTERS = {
    "a.tsv": lambda pairs: "".join(f"{en}\t{de}\r\n" for en, de in pairs),
    "a.csv": lambda pairs: "".join(f'"{en}","{de}"\r\n'.replace(" ", "\n", 1) for en, de in pairs),
    "a.jsonl": lambda pairs: "\n".join(json.dumps({"en": en, "de": de}) for en, de in pairs),
    "spread.jsonl": lambda pairs: "\n".join(
        f'{{\n"en": "{en}",\n"de": "{de}"\n}}'.replace("d ", "d\n") for en, de in pairs
    ),
    "a.json": lambda pairs: json.dumps([{"en": en, "de": de} for en, de in pairs], indent=1),
}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("nmt.io.text_files._BLOCK_BYTES", 1000)
    for reader in "delimited", "records":
        monkeypatch.setattr(f"nmt.data.readers.{reader}.BUFFERED_ROWS", 50)


def write_and_read_pairs(path, text):
    path.write_bytes(text.encode())
    (file,) = read_pairs(ParallelFilesConfig(path=path), ("en", "de"), "data.train.")
    return list(zip(file.sources, file.targets, strict=True))


@pytest.mark.parametrize("name", FORMATTERS)
def test_pairs_are_independent_of_block_boundaries(tmp_path, small_blocks, name):
    assert write_and_read_pairs(
        tmp_path / name, FORMATTERS[name](make_numbered_pairs(300))
    ) == make_numbered_pairs(300)


@pytest.mark.parametrize(
    ("name", "ending", "message"),
    [
        ("a.tsv", "a\tb\tc\n", "line 1201: 3 cells"),
        ("a.tsv", 'a "b"\t"two\nlines"\n', "line 1201: its cells look quoted"),
        ("a.jsonl", '\n{"en": "a\n', "line 1201: not valid JSON"),
        ("spread.jsonl", "\n[1]", "expected an object"),
    ],
)
def test_error_in_a_later_block_reports_its_line(tmp_path, small_blocks, name, ending, message):
    with pytest.raises(NmtError, match=message):
        write_and_read_pairs(tmp_path / name, FORMATTERS[name](make_numbered_pairs(1200)) + ending)


@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "a.jsonl", "aligned"])
def test_peak_memory_is_below_half_the_corpus_size(tmp_path, small_blocks, monkeypatch, name):
    monkeypatch.setattr("nmt.text.chunking.iter_chunks.__defaults__", (50,))
    monkeypatch.setattr("nmt.data.parallel.spool._CHUNK_SIZE", 50)
    monkeypatch.setattr("nmt.io.text_files._BLOCK_BYTES", 60_000)
    pairs = [(f"s{n} {'a' * 900}", f"t{n} {'b' * 900}") for n in range(5000)]
    if name in FORMATTERS:
        (train := tmp_path / name).write_text(FORMATTERS[name](pairs))
    else:
        train = {"source": tmp_path / "a.en", "target": tmp_path / "a.de"}
        for path, side in zip(train.values(), zip(*pairs, strict=True), strict=True):
            path.write_text("\n".join(side))
    valid = tmp_path / "valid.tsv"
    valid.write_text("en\tde\na b\tc d\n")
    data = ParallelDataConfig(train=train, valid=valid, test=valid)
    read_pairs(data.valid[0], ("en", "de"), "")  # preloads the CLDR language names
    tracemalloc.start()
    try:
        corpus = prepare_parallel_corpus(data, "en", "de")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert corpus.fingerprints["data.train"] == compute_fingerprint(zip(*pairs, strict=True))
    assert peak < 5000 * 1800 / 2


@pytest.fixture
def executed_stages(monkeypatch):
    """The names of the preprocessing stages that have run, in order."""
    stages = []

    def record_calls(owner, name, stage):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: stages.append(stage) or function(*a, **k))

    record_calls(cached_corpus, "prepare_parallel_corpus", "read")
    record_calls(Tokenizer, "train", "train_tokenizer")
    record_calls(encoding, "tokenize_pairs", "encode")
    return stages


@pytest.fixture
def run_training(recipe, executed_stages):
    def run_training(*settings, callback=None):
        executed_stages.clear()
        settings = ["training.max_steps=2", *settings]
        return nmt.train(recipe, recipe.with_name("run"), settings, callback)

    return run_training


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_resume_skips_preprocessing_and_prints_the_same_report(run_training, executed_stages):
    run_training(callback=(first := MessageRecorder()))
    assert executed_stages == ["read", "train_tokenizer", "encode"]
    assert (
        run_training("training.max_steps=3", callback=(second := MessageRecorder())).step_count == 3
    )
    assert executed_stages == []
    assert second == [*first, "Resuming at step 2."]


def test_replica_of_a_new_run_writes_no_files(recipe, executed_stages):
    def build_batches(is_replica):
        run = Run(recipe.with_name("run"), is_replica=is_replica)
        task = TranslationTaskBuilder(run, load_recipe(recipe)[1], MessageRecorder()).build_task(
            torch.device("cpu")
        )
        change_times = {path: path.stat().st_ctime_ns for path in run.directory.rglob("*")}
        return [indices.tolist() for indices in task.get_batches(0)], change_times

    with lock_run_directory(Run(recipe.with_name("run"))):
        assert build_batches(False) == build_batches(True)
    assert executed_stages == ["read", "train_tokenizer", "encode"]


def test_cache_is_reused_after_a_run_without_checkpoint(run_training, executed_stages):
    with pytest.raises(NmtError, match=r"Preprocessing took .*training\.max_minutes"):
        run_training("training.max_minutes=0.0001")
    run_training("model.cell=lstm")
    assert executed_stages == []


def test_moved_data_is_reread_once_and_not_retokenized(run_training, executed_stages, recipe):
    run_training()
    recipe.with_name("train.en").rename(recipe.with_name("moved.en"))
    recipe.write_text(recipe.read_text().replace("train.en", "moved.en"))
    assert (run_training().was_finished, executed_stages) == (True, ["read"])
    # A finished run writes no cache, so each start must have a step to take.
    assert (run_training("training.max_steps=3").step_count, executed_stages) == (3, ["read"])
    assert (run_training("training.max_steps=4").step_count, executed_stages) == (4, [])


def test_change_with_same_size_and_mtime_is_detected(run_training, recipe):
    cache = read_files(run_training().folder / "resume/cache")
    target = recipe.with_name("train.de")
    before = target.stat()
    target.write_bytes(target.read_bytes().replace(b"Der", b"Dor"))
    os.utime(target, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(NmtError, match=r"data\.train: its content"):
        run_training()
    assert read_files(recipe.with_name("run") / "resume/cache") == cache


@pytest.mark.parametrize(
    ("name", "corrupt", "stages"),
    [
        ("pairs/sources.ids", flip_bit, ["read", "encode"]),
        ("pairs/targets.lengths", truncate_file, ["read", "encode"]),
        ("pairs/targets.ids", os.remove, ["read", "encode"]),
        ("corpus/outline.json", flip_bit, ["read"]),
    ],
)
def test_corrupt_cache_is_rebuilt(run_training, executed_stages, name, corrupt, stages):
    directory = run_training().folder / "resume/cache"
    cache = read_files(directory)
    corrupt(directory / name)
    run_training("training.max_steps=3", callback=(notes := MessageRecorder()))
    assert (executed_stages, read_files(directory)) == (stages, cache)
    assert sum("is damaged. Rebuilding it" in note for note in notes) == 1


def test_deleted_or_incomplete_cache_is_rebuilt(run_training, executed_stages):
    directory = run_training().folder / "resume/cache"
    cache = read_files(directory / "pairs")
    next(directory.glob("pairs/*.seal")).unlink()  # simulates a killed process
    truncate_file(directory / "pairs/sources.ids")
    assert (run_training("training.max_steps=3").step_count, read_files(directory / "pairs")) == (
        3,
        cache,
    )
    shutil.rmtree(directory)
    assert (run_training("training.max_steps=4").step_count, read_files(directory / "pairs")) == (
        4,
        cache,
    )
    assert executed_stages == ["read", "encode"]


def test_invalid_data_creates_no_files(run_training, recipe):
    recipe.with_name("train.de").write_text("eins\n")
    before = sorted(recipe.parent.iterdir())
    with pytest.raises(NmtError, match="600 lines but"):
        run_training()
    assert sorted(recipe.parent.iterdir()) == before


def test_fifo_is_never_cached(run_training, executed_stages, recipe):
    source = recipe.with_name("train.en")
    text = source.read_bytes()
    source.unlink()
    os.mkfifo(source)
    for was_finished in False, True:
        threading.Thread(target=source.write_bytes, args=[text], daemon=True).start()
        assert (run_training().was_finished, executed_stages.count("read")) == (was_finished, 1)


def test_fingerprints_match_the_stored_format_1_run(tmp_path):
    data = load_recipe(write_project(tmp_path, 1500))[1].data
    stored = Run(CHECKOUT / "tests/fixtures/runs/format-1")
    assert prepare_parallel_corpus(data, "en", "de").fingerprints == stored.manifest.fingerprints
