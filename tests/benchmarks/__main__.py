"""Benchmark nmt against CTranslate2, Eole and Marian on Multi30k, and print medians and ratios.

The first run installs the baselines and trains every model into .bench/. Keep the machine idle.
"""

import argparse
import json
import platform
import sys
import time
from importlib import metadata
from pathlib import Path

from nmt.errors import NmtError
from tests.benchmarks import corpus, ctranslate2, eole, marian, nmt_toolkit, report
from tests.benchmarks.processes import CORE_COUNT
from tests.benchmarks.rows import Job, build_all_rows
from tests.benchmarks.workspace import WORKSPACE


def parse_arguments() -> argparse.Namespace:
    row_names = [row.name for row in build_all_rows(nmt_toolkit.get_default_model)]
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=row_names,
        default=row_names,
        metavar="ROW",
        help=", ".join(row_names),
    )
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="default: 3")
    parser.add_argument(
        "-m",
        "--model",
        type=Path,
        metavar="RUN",
        help="a run of multi30k-en-de; default: train one",
    )
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if arguments.model and not arguments.model.is_dir():
        parser.error(f"{arguments.model} is not a run directory")
    return arguments


def measure_round(jobs: list[Job]) -> report.RoundResults:
    results = {}
    for job in jobs:
        results[job.name] = job.measure()
        summary = ", ".join(f"{name} {value:,.1f}" for name, value in results[job.name].items())
        print(f"  {job.name}: {summary}", file=sys.stderr)
    return results


def describe_environment() -> str:
    return (
        f"{CORE_COUNT} cores, {platform.machine()}, torch {metadata.version('torch')}, "
        f"{ctranslate2.REQUIREMENT}, {eole.REQUIREMENT}, {marian.REQUIREMENT}"
    )


def main() -> None:
    arguments = parse_arguments()
    corpus.get_directory()  # fails early if the corpus is missing
    get_default_model = (
        arguments.model.resolve if arguments.model else nmt_toolkit.get_default_model
    )
    rows = [row for row in build_all_rows(get_default_model) if row.name in arguments.only]
    jobs = list({job.name: job for row in rows for job in row.jobs}.values())
    for job in jobs:
        job.prepare()

    WORKSPACE.mkdir(exist_ok=True)
    results_path = WORKSPACE / time.strftime("results-%Y%m%d-%H%M%S.json")
    rounds = []
    for round_number in range(1, arguments.rounds + 1):
        print(f"Round {round_number} of {arguments.rounds}", file=sys.stderr)
        rounds.append(measure_round(jobs))
        results_path.write_text(
            json.dumps({"setting": describe_environment(), "rounds": rounds}, indent=2)
        )
    print(report.format_table(rows, rounds))
    print(f"\nRounds: {len(rounds)}. {describe_environment()}.")
    print(f"Raw results: {results_path}", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except NmtError as error:
        sys.exit(str(error))
