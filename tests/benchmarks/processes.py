"""Runs each timed job in a separate process, so that jobs share no threads or memory."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from nmt.errors import NmtError
from tests.benchmarks.workspace import CHECKOUT

CORE_COUNT = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
AVX2_ENVIRONMENT = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "CT2_FORCE_CPU_ISA": "AVX2",
}
MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024
ERROR_LOG_LINE_COUNT = 15


@dataclass(frozen=True)
class ProcessResult:
    output: str  # standard output and standard error together
    seconds: float
    peak_megabytes: float


def run_process(
    *command: str | Path, is_avx2_only: bool = False, stdin_text: str = ""
) -> ProcessResult:
    """Run `command` on the CPU from the checkout, and return its output and resource usage.

    `stdin_text` is its standard input. `is_avx2_only` restricts the math libraries to AVX2.
    """
    environment = (
        os.environ | {"CUDA_VISIBLE_DEVICES": ""} | (AVX2_ENVIRONMENT if is_avx2_only else {})
    )
    environment.pop("GOMP_SPINCOUNT", None)  # set on importing nmt; baselines use their default
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, cwd=CHECKOUT, env=environment
        )
        with process.stdin as stdin:
            stdin.write(stdin_text.encode())
        # Unlike Popen.wait, wait4 gives the peak memory of this one child.
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read().decode(errors="replace")
    if process.returncode:
        log_tail = "\n".join(output.splitlines()[-ERROR_LOG_LINE_COUNT:])
        command_line = " ".join(map(str, command))
        raise NmtError(f"{command_line} exited with status {process.returncode}:\n{log_tail}")
    return ProcessResult(output, seconds, usage.ru_maxrss * MAXRSS_UNIT_BYTES / 1e6)
