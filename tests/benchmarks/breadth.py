"""Times every command on one item and on many, through the CLI, the Python API and the server.

    python -m tests.benchmarks.breadth RUN SOURCE TARGET
        [--captioner RUN DIRECTORY] [--classifier RUN FILE]

CLI times cover the whole process. The other times are for a loaded, warmed-up model.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx

import nmt
from nmt.io.text_files import read_lines
from tests.benchmarks.nmt_toolkit import NMT_COMMAND
from tests.benchmarks.processes import run_process
from tests.benchmarks.server import start_server_process

IMAGE_COUNT = 96
LINES_PER_REQUEST = 200
TEXTS_PER_REQUEST = 10
TERMS = {"government": "Regierung", "police": "Polizei", "people": "Leute", "year": "Jahr"}
BatchFunction = Callable[[Sequence], object]


class Workload(NamedTuple):
    name: str
    items: Sequence
    build_arguments: Callable[[Sequence], Sequence] | None  # the CLI arguments for a batch
    call_api: BatchFunction | None = None
    call_server: BatchFunction | None = None


def write_input_file(directory: Path, name: str, lines: Sequence[str]) -> Path:
    (directory / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return directory / name


def make_post_function(
    client: httpx.Client, path: str, batch_size: int = LINES_PER_REQUEST, **fields
) -> BatchFunction:
    def post_lines(lines: Sequence[str]) -> None:
        for start in range(0, len(lines), batch_size):
            body = {"q": lines[start : start + batch_size], **fields}
            client.post(path, json=body).raise_for_status()

    return post_lines


def format_po_catalog(lines: Sequence[str]) -> list[str]:
    entries = (
        f'\nmsgctxt "{index}"\nmsgid {json.dumps(line, ensure_ascii=False)}\nmsgstr ""'
        for index, line in enumerate(lines)
    )
    return ['msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"', *entries]


def build_translation_workloads(
    run: str, lines: list[str], write_file, client: httpx.Client
) -> Iterator[Workload]:
    translator = nmt.load(run)
    translate, make_post = translator.translate, partial(make_post_function, client, "/translate")

    def make_command(*options, name="source.txt", convert=lambda batch: batch):
        return lambda batch: ["translate", "-m", run, *options, write_file(name, convert(batch))]

    paragraphs = [" ".join(lines[start : start + 20]) for start in range(0, len(lines), 20)]
    glossary_path = write_file("terms.csv", [",".join(pair) for pair in TERMS.items()])
    yield Workload("translate", lines, make_command(), translate, make_post())
    yield Workload(
        "`--n-best 5`",
        lines,
        make_command("--n-best", "5"),
        partial(translator.search, n_best=5),
        make_post(alternatives=4),
    )
    yield Workload(
        "an ensemble of two", lines, make_command("-m", run), nmt.load(run, run).translate
    )
    yield Workload(
        "`--sample --top-p 0.9`",
        lines,
        make_command("--sample", "--top-p", "0.9"),
        partial(translate, sampling=nmt.Sampling(top_p=0.9)),
    )
    yield Workload(
        "`--glossary`",
        lines,
        make_command("--glossary", glossary_path),
        partial(translate, glossary=TERMS),
    )
    yield Workload(
        "paragraphs of 20 sentences",
        paragraphs,
        make_command(),
        translate,
        make_post(batch_size=10),
    )
    yield Workload(
        "a PO file's entries", lines, make_command(name="messages.pot", convert=format_po_catalog)
    )


def build_sentence_pair_workloads(
    run: str, pairs: list[tuple[str, str]], write_file
) -> Iterator[Workload]:
    translator = nmt.load(run)

    def write_pairs(batch):
        return [
            write_file(f"pairs.{language}", lines)
            for language, lines in zip(("en", "de"), zip(*batch, strict=True), strict=True)
        ]

    def unzip_arguments(method):
        return lambda batch: method(*zip(*batch, strict=True))

    def build_score_arguments(batch):
        source, target = write_pairs(batch)
        return ["score", source, write_file("copy.de", read_lines(target)), "--ref", target]

    tokenizer_path = Path(run, "tokenizer.model")
    yield Workload(
        "align",
        pairs,
        lambda batch: ["align", "-m", run, *write_pairs(batch)],
        unzip_arguments(translator.align),
    )
    yield Workload(
        "rescore",
        pairs,
        lambda batch: ["rescore", "-m", run, *write_pairs(batch)],
        unzip_arguments(translator.rescore),
    )
    yield Workload(
        "score, two systems with significance",
        pairs,
        build_score_arguments,
        unzip_arguments(partial(nmt.score, confidence=True)),
    )
    yield Workload(
        "tokenizer encode",
        pairs,
        lambda batch: ["tokenizer", "encode", "-m", tokenizer_path, write_pairs(batch)[0]],
    )
    yield Workload(
        "init, which reads and reports",
        pairs,
        lambda batch: ["init", "-o", "-", *write_pairs(batch if batch[1:] else pairs[:50])],
    )


def build_captioning_workload(run: str, image_directory: str, client: httpx.Client) -> Workload:
    def post_images(paths: Sequence[Path]) -> None:
        for path in paths:
            client.post("/caption", files={"image": path.read_bytes()}).raise_for_status()

    paths = sorted(Path(image_directory).glob("*.jpg"))[:IMAGE_COUNT]
    return Workload(
        "caption",
        paths,
        lambda batch: ["caption", "-m", run, *batch],
        nmt.load(run).caption,
        post_images,
    )


def build_classification_workloads(
    run: str, texts_path: str, write_file, client: httpx.Client
) -> Iterator[Workload]:
    """Yield bulk classification, and the same small batches through the API and the server."""
    classify, texts = nmt.load(run).classify, read_lines(Path(texts_path))

    def build_arguments(batch):
        return ["classify", "-m", run, write_file("texts.txt", batch)]

    def classify_small_batches(batch):
        for start in range(0, len(batch), TEXTS_PER_REQUEST):
            classify(batch[start : start + TEXTS_PER_REQUEST])

    yield Workload("classify", texts, build_arguments, classify)
    post_texts = make_post_function(client, "/classify", batch_size=TEXTS_PER_REQUEST)
    name = f"classify, {TEXTS_PER_REQUEST} texts per call"
    yield Workload(name, texts, None, classify_small_batches, post_texts)


def time_call(function: BatchFunction, items: Sequence) -> float:
    start = time.perf_counter()
    function(items)
    return time.perf_counter() - start


def measure_workload(workload: Workload) -> str:
    """Return a Markdown row with the latency and throughput of `workload` for each interface."""
    items = workload.items
    cells = [workload.name, f"{len(items):,}"]
    if workload.build_arguments is None:
        cells += ["", ""]
    else:
        latency, total_seconds = (
            run_process(*NMT_COMMAND, *workload.build_arguments(batch)).seconds
            for batch in (items[:1], items)
        )
        cells += [f"{latency:.1f} s", f"{len(items) / total_seconds:,.0f}/s"]
    for function in workload.call_api, workload.call_server:
        if function is None:
            cells += ["", ""]
            continue
        latency = statistics.median(time_call(function, [item]) for item in items[:9])
        cells += [f"{1000 * latency:.0f} ms", f"{len(items) / time_call(function, items):,.0f}/s"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "run", "source", "target":
        parser.add_argument(name)
    parser.add_argument("--captioner", nargs=2, default=())
    parser.add_argument("--classifier", nargs=2, default=())
    arguments = parser.parse_args()
    run, captioner, classifier = arguments.run, arguments.captioner, arguments.classifier
    sources, targets = read_lines(Path(arguments.source)), read_lines(Path(arguments.target))
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        write_file = partial(write_input_file, directory)
        _, port = stack.enter_context(start_server_process(run, *captioner[:1], *classifier[:1]))
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False)
        pairs = list(zip(sources, targets, strict=True))
        workloads = [
            *build_translation_workloads(run, sources, write_file, client),
            *build_sentence_pair_workloads(run, pairs, write_file),
        ]
        if captioner:
            workloads.append(build_captioning_workload(*captioner, client))
        if classifier:
            workloads += build_classification_workloads(*classifier, write_file, client)
        interfaces = "CLI", "Python", "Server"
        columns = (f"{interface}, {size}" for interface in interfaces for size in ("one", "all"))
        print(f"| Work | Items | {' | '.join(columns)} |")
        print("|---" * 8 + "|")
        for workload in workloads:
            print(measure_workload(workload), flush=True)


if __name__ == "__main__":
    main()
