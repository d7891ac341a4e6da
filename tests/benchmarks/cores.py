"""Training throughput by arrangement of cores: `python -m tests.benchmarks.cores`.

Prints each arrangement's speedup over one thread, and the serial fraction that explains it under
Amdahl's law. Keep the machine idle.
"""

import tempfile
from pathlib import Path

from tests.benchmarks.nmt_toolkit import NMT_COMMAND, parse_progress
from tests.benchmarks.processes import CORE_COUNT, run_process
from tests.benchmarks.protocol import compute_training_metrics

STEP_COUNT = 60
PREDICTED_CORE_COUNT = 8


def measure_tokens_per_second(process_count: int, thread_count: int) -> float:
    with tempfile.TemporaryDirectory() as directory:
        run = Path(directory, "run")
        process = run_process(
            *(*NMT_COMMAND, "train", "multi30k-en-de", "--out", run),
            *("--processes", str(process_count), "--set", f"training.threads={thread_count}"),
            *("--set", f"training.max_steps={STEP_COUNT}"),
        )
        progress = parse_progress((run / "metrics.jsonl").read_text(encoding="utf-8"))
    return compute_training_metrics(progress, process)["tokens_per_second"]


def main() -> None:
    baseline = measure_tokens_per_second(1, 1)
    print(f"1 thread: {baseline:,.0f} tokens/s", flush=True)
    for core_count in (2**power for power in range(1, CORE_COUNT.bit_length())):
        for name, arrangement in ("threads", (1, core_count)), ("processes", (core_count, 1)):
            speedup = measure_tokens_per_second(*arrangement) / baseline
            serial_fraction = (core_count / speedup - 1) / (core_count - 1)
            predicted = 1 / (serial_fraction + (1 - serial_fraction) / PREDICTED_CORE_COUNT)
            print(
                f"{core_count} {name}: {speedup * baseline:,.0f} tokens/s, {speedup:.2f}x, serial "
                f"fraction {serial_fraction:.0%}, {predicted:.1f}x on {PREDICTED_CORE_COUNT} cores",
                flush=True,
            )


if __name__ == "__main__":
    main()
