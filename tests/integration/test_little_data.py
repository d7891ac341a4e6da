"""Fine-tuning, word vectors, sampling, ensembles and rescoring."""

import gzip
import math
from collections import Counter

import numpy as np
import pytest
import torch

import nmt
from nmt.demo import generate_pairs
from nmt.errors import NmtError, RunConflictError, UsageError
from nmt.models.layers import Embedding, initialize_weights
from nmt.runs import tensors
from nmt.runs.run import Run
from nmt.tasks.word_vectors import initialize_from_word_vectors
from nmt.text.tokenizer import Tokenizer
from tests.helpers.cli import run_nmt
from tests.helpers.corpora import write_project

SOURCES, TARGETS = map(list, zip(*generate_pairs(40, 99), strict=True))


@pytest.fixture(scope="module")
def translator(trained_run):
    return nmt.load(trained_run, precision="fp32")


@pytest.fixture(scope="module")
def finetuned_run(trained_run, tmp_path_factory):
    directory = tmp_path_factory.mktemp("finetuned")
    write_project(directory, 100).write_text(
        "{source_lang: en, target_lang: de, data: {train: {source: train.en, target: train.de}},"
        f" training: {{init_from: '{trained_run}', max_steps: 20, threads: 1, device: cpu}}}}"
    )
    return nmt.train(directory / "recipe.yaml", directory / "run").folder


def test_finetuned_run_inherits_quality_model_and_tokenizer(finetuned_run, translator):
    pretrained_bleu = nmt.score(translator.translate(SOURCES), TARGETS).bleu
    assert (
        nmt.score(nmt.load(finetuned_run).translate(SOURCES), TARGETS).bleu
        > 0.8 * pretrained_bleu
        > 30
    )
    assert Run(finetuned_run).recipe.model.hidden_size == 48
    assert Run(finetuned_run).read_file("tokenizer.model") == translator.run.read_file(
        "tokenizer.model"
    )
    runs = finetuned_run, translator.run.directory
    finetuned_counts, pretrained_counts = (
        tensors.load(run / "model.safetensors")[0]["target_counts"] for run in runs
    )
    assert (finetuned_counts >= pretrained_counts).all()


def test_finetuned_run_rejects_changed_init_from_or_model(finetuned_run, untrained_run):
    recipe = finetuned_run.parent / "recipe.yaml"
    assert nmt.train(recipe, finetuned_run).was_finished
    with pytest.raises(RunConflictError, match="init_from"):
        nmt.train(recipe, finetuned_run, {"training.init_from": untrained_run})
    with pytest.raises(NmtError, match=r"model\.hidden_size is 64, but .* has 48"):
        nmt.train(recipe, finetuned_run.parent / "other", {"model.hidden_size": 64})


def test_finetuning_messages_identify_pretrained_run(finetuned_run):
    command = (
        "train",
        finetuned_run.parent / "recipe.yaml",
        "--set",
        "training.max_steps=1",
        "--out",
    )
    result = run_nmt(*command, finetuned_run.parent / "dutch", "--set", "target_lang=nl")
    assert "which translates en to de" in result.stderr
    result = run_nmt(
        *command, finetuned_run.parent / "orphan", "--set", "training.init_from=nowhere"
    )
    assert "training.init_from: " in result.stderr


def write_vectors(path, vectors, has_header=True):
    lines = [f"{word} {' '.join(map(str, values))} " for word, values in vectors.items()]
    size = len(next(iter(vectors.values())))
    text = "\r\n".join([f"{len(lines)} {size}"] * has_header + lines)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


@pytest.mark.parametrize(("size", "name"), [(8, "a.vec"), (16, "glove.txt"), (300, "a.vec.gz")])
def test_word_vector_initialization_preserves_cosine_similarities(size, name, tmp_path):
    tokenizer = Tokenizer.train(["the cat and The dog"] * 50, "bpe", 400)
    values = np.random.default_rng(0).normal(size=(4, size))
    words = ["the", "cat", "dog", "and"]
    path = write_vectors(tmp_path / name, dict(zip(words, values, strict=True)), "vec" in name)
    embedding = Embedding(len(tokenizer), 16)
    initialize_weights(embedding)
    initial_weight = embedding.weight.detach().clone()

    assert "5 of" in initialize_from_word_vectors([(embedding, tokenizer)], path)
    token_ids = sorted(tokenizer.pieces.index(f"\u2581{word}") for word in [*words, "The"])
    assert (embedding.weight != initial_weight).any(1).nonzero()[:, 0].tolist() == token_ids
    provided = values[[words.index(tokenizer.pieces[i][1:].lower()) for i in token_ids]]
    matrices = (
        torch.tensor(provided - provided.mean(0)).float(),
        embedding.weight.data[token_ids, :size],
    )
    expected, actual = (torch.cosine_similarity(x[:, None], x, dim=2) for x in matrices)
    assert torch.allclose(expected, actual, atol=1e-4)


def test_word_vectors_may_contain_phrases_and_match_one_language(tmp_path):
    path = write_vectors(tmp_path / "a.vec", {"the cat": [0, 0], "the": [1, 0], "cat": [0, 1]})
    tokenizers = [Tokenizer.train([text] * 50, "bpe", 400) for text in ("the cat", "die Katze")]
    embeddings = [(Embedding(len(tokenizer), 16), tokenizer) for tokenizer in tokenizers]
    assert ": 2 of" in initialize_from_word_vectors(embeddings, path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("2 3\ncat 1 2 3\nthe 1 2", "line 3: the word is not followed by 3 numbers"),
        ("the 1 nan\ncat 1 2", "line 1: the word is not followed"),
        ("xyzzy 1 2\nplugh 1 2", "none of the words occurs"),
        ("the\ncat", "line 1: invalid word vector"),
    ],
)
def test_invalid_word_vectors_are_rejected(content, message, recipe):
    (path := recipe.parent / "bad.vec").write_text(content, "latin-1")
    with pytest.raises(NmtError, match=message):
        nmt.train(recipe, recipe.parent / "run", {"model.word_vectors": path})


def test_training_initializes_embeddings_from_word_vectors(recipe):
    path = write_vectors(recipe.parent / "a.vec", {"the": [1, 0] * 24, "die": [0, 1] * 24})
    overrides = {"model.word_vectors": path, "training.max_steps": 1}
    run = Run(nmt.train(recipe, recipe.parent / "run", overrides).folder)
    weight = tensors.load(run.get_path("model.safetensors"))[0]["output_weight"]
    row = weight[Tokenizer(run.read_file("tokenizer.model")).pieces.index("\u2581die")]
    assert (np.sign(row) == [-1, 1] * 24).all()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0.15, 0.5, 0, 0.05, 0.3]),
        ({"top_p": 0.7}, [0, 0.625, 0, 0, 0.375]),
        ({"top_p": 0.01}, [0, 1, 0, 0, 0]),
        ({"temperature": 0.5}, np.square([0.15, 0.5, 0, 0.05, 0.3]) / 0.365),
    ],
)
def test_sampled_tokens_follow_distribution(options, expected):
    sampling, row_count = nmt.Sampling(**options), 6000
    scores = torch.tensor([0.15, 0.5, 0, 0.05, 0.3]).log().expand(row_count, -1) - 2
    counts = Counter(sampling.sample_tokens(scores, sampling.spawn_generators(row_count)).tolist())
    assert [counts[token] / row_count for token in range(5)] == pytest.approx(expected, abs=0.02)
    assert all(expected[token] for token in counts)


def test_samples_depend_on_seed_and_not_on_batch_size(translator):
    def sample_translations(seed, batch_size):
        sampling = nmt.Sampling(seed, temperature=1.3)
        batches = (
            SOURCES[start : start + batch_size] for start in range(0, len(SOURCES), batch_size)
        )
        return [
            line for batch in batches for line in translator.translate(batch, sampling=sampling)
        ]

    assert sample_translations(1, 40) == sample_translations(1, 7) != sample_translations(2, 40)
    near_greedy = translator.translate(SOURCES, sampling=nmt.Sampling(top_p=1e-6))
    assert near_greedy == translator.translate(SOURCES, beam=1)


def test_samples_keep_protected_spans(untrained_run):
    lines = nmt.load(untrained_run).translate(
        ["The cat sees {name}."] * 30, sampling=nmt.Sampling()
    )
    assert all(line.count("{name}") == 1 for line in lines)
    assert len(set(lines)) == 30


def test_invalid_sampling_options_are_rejected(translator, trained_run):
    with pytest.raises(UsageError, match="beam and n_best must be 1"):
        translator.translate(["A cat."], beam=3, sampling=nmt.Sampling())
    for invalid in {"temperature": 1e-50}, {"temperature": 1e50}, {"top_p": 1e-50}, {"seed": -1}:
        with pytest.raises(UsageError, match=f"{next(iter(invalid)).replace('_', '-')} must be"):
            nmt.Sampling(**invalid)
    result = run_nmt("translate", "-m", trained_run, "--top-p", "0.5")
    assert (result.returncode, result.stderr) == (2, "Error: --top-p requires --sample.\n")


def test_rescore_matches_search_score(translator):
    translations = translator.search(SOURCES, beam=1, raw=True)
    rescored = translator.rescore(SOURCES, [translation.text for translation in translations])
    expected = [translation.candidates[0].score for translation in translations]
    is_close = np.isclose([result.score for result in rescored], expected, atol=1e-4)
    assert is_close.mean() > 0.9  # Search may segment a word differently from the tokenizer.
    matched, mismatched = (translator.rescore(SOURCES, side) for side in (TARGETS, TARGETS[::-1]))
    assert all(a.score > b.score for a, b in zip(matched, mismatched, strict=True))


def test_rescore_command_outputs_one_line_per_pair(trained_run, tmp_path):
    pairs = [(SOURCES[0], TARGETS[0]), ("", ""), (SOURCES[1], "")]
    for name, side in zip("ab", zip(*pairs, strict=True), strict=True):
        (tmp_path / name).write_text("\r\n".join(side) + "\r\n", encoding="utf-8-sig")
    from_files = run_nmt("rescore", tmp_path / "a", tmp_path / "b", "-m", trained_run)
    piped = f"{SOURCES[0]}\t{TARGETS[0]}\n\n{SOURCES[1]} ||| \nno target\n"
    from_stdin = run_nmt("rescore", "-m", trained_run, stdin=piped)
    assert from_stdin.stdout == from_files.stdout
    assert [len(line.split("\t")) for line in from_files.stdout.splitlines()] == [3, 3, 3]
    assert (from_stdin.returncode, "line 4" in from_stdin.stderr) == (1, True)
    (tmp_path / "b").write_text("Eins.\n")
    assert (
        "ends after 1 lines"
        in run_nmt("rescore", *sorted(tmp_path.iterdir()), "-m", trained_run).stderr
    )


def test_ensemble_is_normalized_geometric_mean_of_members(trained_run, finetuned_run, translator):
    duplicate_ensemble = nmt.load(trained_run, trained_run, precision="fp32")
    assert duplicate_ensemble.translate(SOURCES) == translator.translate(SOURCES)
    ensemble = nmt.load(trained_run, finetuned_run, precision="fp32")
    members = translator, nmt.load(finetuned_run, precision="fp32"), ensemble
    first, second, combined = (
        np.array([r.log_probability for r in member.rescore(SOURCES, TARGETS)])
        for member in members
    )
    # A geometric mean of distributions sums to start most 1, so normalization can only increase it.
    assert (combined >= (first + second) / 2 - 1e-4).all()
    assert not math.isclose(combined.sum(), first.sum())
    result = run_nmt(
        "translate", "-m", trained_run, "-m", finetuned_run, "--precision", "fp32", stdin=SOURCES[0]
    )
    assert result.stdout == ensemble.translate(SOURCES[:1])[0] + "\n"


def test_ensemble_rejects_different_tokenizers(trained_run, untrained_run):
    with pytest.raises(NmtError, match="different tokenizers"):
        nmt.load(trained_run, untrained_run)


@pytest.mark.parametrize("command", ["rescore", "align"])
def test_too_long_pair_reports_line_number_after_earlier_results(trained_run, command):
    valid, long_text = f"{SOURCES[0]}\t{TARGETS[0]}\n", "x " * 4001
    result = run_nmt(
        command, "-m", trained_run, stdin=f"{valid}{valid}a\t{long_text}\n{long_text}y\tb\n"
    )
    assert (result.returncode, len(result.stdout.splitlines())) == (1, 2)
    assert "Line 3: " in result.stderr


def test_score_accepts_ensemble_and_export_rejects_it(trained_run, tmp_path):
    runs = "-m", trained_run, "-m", tmp_path / "gone"
    assert "gone is not a run" in run_nmt("score", *runs).stderr
    assert run_nmt("export", tmp_path / "out", *runs).returncode == 2


def test_glossary_does_not_change_samples_of_later_lines(translator):
    lines, terms = ["The woman sees a small cat."] * 6, {"cat": "Mieze"}
    batched = translator.translate(lines, sampling=nmt.Sampling(temperature=3), glossary=terms)
    sampling = nmt.Sampling(temperature=3)
    unbatched = [
        translator.translate([line], sampling=sampling, glossary=terms)[0] for line in lines
    ]
    assert batched == unbatched
