"""The train, translate and score commands end to end, and the invariants of translation."""

import json
import os
import random
import shutil
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nmt
from nmt.demo import generate_pairs
from nmt.hardware import has_avx2, use_thread_count
from tests.helpers.cli import run_nmt, start_nmt

requires_int8 = pytest.mark.skipif(not has_avx2(), reason="int8 decoding requires AVX2")

SOURCES = [source for source, _ in generate_pairs(400, 99)]
SPANS = [
    *("{name}", "{0}", "${x}", "{{x}}", "%s", "%1$s", "%(n)d", "&nbsp;", "<br/>", "🙂"),
    *("https://example.org/a?b=c", "ada@example.org"),
]


@pytest.fixture(scope="module")
def translator(trained_run):
    return nmt.load(trained_run)


@pytest.fixture(scope="module")
def untrained_translator(untrained_run):
    return nmt.load(untrained_run)


def test_train_translate_and_score_work_with_default_arguments(recipe):
    directory = recipe.parent
    # With the default warmup, the model is too weak to translate without notes on stderr.
    recipe.write_text(recipe.read_text().replace("max_steps: 30", "max_steps: 50, warmup_steps: 5"))
    train_result = run_nmt("train", "recipe.yaml", cwd=directory, new_interpreter=True)
    assert (train_result.returncode, train_result.stdout) == (0, "")
    assert "tokens/s" in train_result.stderr
    assert "\x1b" not in train_result.stderr

    lines = "The dog sleeps.\n\nA cat runs."
    translate_result = run_nmt("translate", stdin=lines, cwd=directory, new_interpreter=True)
    assert translate_result.stderr == "Using runs/recipe\n"
    expected = nmt.load(directory / "runs/recipe").translate(["The dog sleeps.", "", "A cat runs."])
    assert translate_result.stdout.split("\n") == [*expected, ""]

    score_result = run_nmt("score", "--json", cwd=directory, new_interpreter=True)
    assert "held-out/test.jsonl" in score_result.stderr
    assert 0 < json.loads(score_result.stdout)["chrf"] < 100

    conflict_result = run_nmt("train", "recipe.yaml", "--set", "model.cell=lstm", cwd=directory)
    assert conflict_result.returncode == 1
    assert (
        "nmt train recipe.yaml --out runs/recipe-2 --set model.cell=lstm" in conflict_result.stderr
    )


def test_copied_run_generalizes_to_unseen_sentences(trained_run, tmp_path):
    copy = shutil.copytree(
        trained_run, tmp_path / "elsewhere", ignore=shutil.ignore_patterns("resume")
    )
    sources, references = zip(*generate_pairs(200, 98), strict=True)
    assert nmt.score(nmt.load(copy).translate(sources), list(references)).bleu > 60


def test_info_and_version(trained_run):
    output = run_nmt("info", env={"NMT_MODEL": str(trained_run)}).stdout
    assert "en to de" in output
    assert "800 steps" in output
    assert run_nmt("--version").stdout == f"nmt {nmt.__version__}\n"


def test_failures_print_one_message_and_set_exit_status(tmp_path):
    result = run_nmt("translate", cwd=tmp_path)
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert "no trained translation run" in result.stderr
    assert run_nmt("translate", "--beam", "0").returncode == 2


@pytest.mark.parametrize("arguments", [["--help"], ["score", "--ref", __file__, __file__]])
def test_commands_without_model_do_not_import_torch(arguments):
    result = run_nmt(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.split("\n")}
    assert result.returncode == 0
    assert "typer" in modules
    assert "torch" not in modules


def test_cached_kernels_load_without_importing_numba(trained_run, translator):
    translator.translate(["The dog sleeps."])
    code = f"import nmt, sys; nmt.load({str(trained_run)!r}).translate(['The dog sleeps.'])"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'numba' not in sys.modules"], check=True)


def test_piped_output_is_unbuffered_and_broken_pipe_exits_silently(trained_run, translator):
    with start_nmt("translate", "-m", trained_run, bufsize=0) as process:
        for line in SOURCES[:3]:
            process.stdin.write(f"{line}\n".encode())
            assert process.stdout.readline().decode() == f"{translator.translate([line])[0]}\n"
        process.stdout.close()
        process.stdin.write(b"The dog sleeps.\n")
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_translate_reads_fifo_in_ascii_locale(trained_run, translator, tmp_path):
    lines = ["The dog\u2028sleeps.\x0c", " \t", "A\rcat \x00 runs 🙂", "ᚠᚢᚦ"]
    os.mkfifo(fifo := tmp_path / "fifo")
    content = ("\ufeff" + "\r\n".join(lines)).encode()
    threading.Thread(target=fifo.write_bytes, args=[content], daemon=True).start()
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    result = run_nmt("translate", fifo, "-m", trained_run, env=ascii_only)
    assert result.stdout.split("\n") == [*translator.translate(lines), ""]


def test_jsonl_lists_distinct_candidates_with_the_same_best(trained_run, translator):
    lines = [*SOURCES[:20], "", " ".join(SOURCES[:3])]
    result = run_nmt(
        "translate", "-m", trained_run, "--jsonl", "--n-best", 4, stdin="\n".join(lines)
    )
    records = [json.loads(line) for line in result.stdout.split("\n")[:-1]]
    assert [record["translation"] for record in records] == translator.translate(lines)
    for record in records:
        scores = [candidate["score"] for candidate in record["n_best"]]
        assert scores == sorted(scores, reverse=True)
        assert len({candidate["translation"] for candidate in record["n_best"]}) == len(scores)
    assert len(records[-1]["n_best"]) == 4


@pytest.mark.parametrize(
    ("precision", "max_changed_lines"), [pytest.param("int8", 0, marks=requires_int8), ("fp32", 1)]
)
def test_translation_is_independent_of_batch_size_and_order(
    trained_run, precision, max_changed_lines
):
    translator = nmt.load(trained_run, precision=precision)
    expected = dict(zip(SOURCES, translator.translate(SOURCES), strict=True))
    for batch_size, line_count in (1, 80), (37, len(SOURCES)):
        shuffled = random.Random(0).sample(SOURCES, line_count)
        batches = [
            shuffled[start : start + batch_size] for start in range(0, len(shuffled), batch_size)
        ]
        actual = [text for batch in batches for text in translator.translate(batch)]
        changed = [s for s, text in zip(shuffled, actual, strict=True) if expected[s] != text]
        assert len(changed) <= max_changed_lines, changed


@requires_int8
@pytest.mark.parametrize("thread_count", [1, 2, 4])
def test_int8_scores_are_independent_of_batch_and_thread_count(trained_run, thread_count):
    translator = nmt.load(trained_run, precision="int8")
    with use_thread_count(thread_count):
        batched = [result.candidates for result in translator.search(SOURCES)]
    assert [translator.search([line])[0].candidates for line in SOURCES[::20]] == batched[::20]


def test_translator_is_thread_safe(translator):
    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(translator.translate, [[line] for line in SOURCES[:40]]))
    assert [text for (text,) in actual] == translator.translate(SOURCES[:40])


@requires_int8
def test_int8_search_agrees_with_fp32_search(trained_run):
    int8, fp32 = (
        [
            result.candidates[0]
            for result in nmt.load(trained_run, precision=precision).search(SOURCES)
        ]
        for precision in ("int8", "fp32")
    )
    assert nmt.score([best.text for best in int8], [best.text for best in fp32]).bleu > 95
    # Quantization perturbs the scores, so equal scores would mean that one path ran twice.
    assert max(abs(a.score - b.score) for a, b in zip(int8, fp32, strict=True)) > 1e-3


def test_paragraph_translation_equals_joined_sentence_translations(translator):
    assert translator.translate([" ".join(SOURCES[:9])]) == [
        " ".join(translator.translate(SOURCES[:9]))
    ]


@settings(deadline=None, max_examples=60)
@given(st.lists(st.text(st.characters(exclude_characters="\n", codec="utf-8")), max_size=5))
def test_output_is_one_line_and_blank_only_for_blank_input(untrained_translator, lines):
    for line, text in zip(lines, untrained_translator.translate(lines, beam=2), strict=True):
        assert "\n" not in text
        assert bool(text.strip()) == bool(line.strip())
        assert text.count("\ufffd") <= line.count("\ufffd")


@settings(deadline=None, max_examples=40)
@given(st.lists(st.sampled_from([*SPANS, "dog", "the", "sees"]), min_size=1, max_size=25))
def test_protected_span_counts_and_tag_order_are_preserved(untrained_translator, words):
    (text,) = untrained_translator.translate(
        [f"  The <b>old <i>{' '.join(words)}</i></b> sleeps.\t"], beam=2
    )
    assert Counter({s: text.count(s) for s in SPANS}) == Counter(w for w in words if w in SPANS)
    assert text.index("<b>") < text.index("<i>") < text.index("</i>") < text.index("</b>")
    assert text.startswith("  ")
    assert text.endswith("\t")


def test_invalid_arguments_raise_descriptive_errors(translator):
    with pytest.raises(nmt.NmtError, match="list of lines"):
        translator.translate("The dog sleeps.")
    with pytest.raises(nmt.NmtError, match="Line 2 is nan"):
        translator.translate(["A dog.", float("nan")])
    with pytest.raises(nmt.NmtError, match="Increase beam"):
        translator.search(["A dog."], n_best=6)
    with pytest.raises(nmt.NmtError, match="beam"):
        translator.translate(["A dog."], beam=1000)
    with pytest.raises(nmt.NmtError, match="tokens at most"):
        translator.translate(["dog " * 5000], raw=True)
