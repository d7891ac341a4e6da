"""The benchmark's log parsing and reporting, which need no baseline toolkit or corpus."""

import json
import sys

import pytest

from nmt.errors import NmtError
from tests.benchmarks import eole, marian, nmt_toolkit, report
from tests.benchmarks.processes import ProcessResult, run_process
from tests.benchmarks.protocol import compute_training_metrics
from tests.benchmarks.rows import Job, ReportRow

# Each log has a slow warm-up, then 40,000 tokens in 10 seconds and 42,000 in 30.
EOLE_LOG = """
Step 20/   60; xent: 8.88; sents: 2600; bsz: 1906/1500/130;  90/100 tok/s;    300 sec;
Step 40/   60; xent: 7.39; sents: 2600; bsz:  983/2000/130; 999/4000 tok/s;    310 sec;
Step 60/   60; xent: 6.77; sents: 2600; bsz: 1916/2100/130; 999/1400 tok/s;    340 sec;
"""
MARIAN_LOG = """
Ep. 1 : Up. 20 : Sen. 2,933 : Cost 7.6 : Time 300.00s : 100.00 words/s : gNorm 1.2
Ep. 1 : Up. 40 : Sen. 5,605 : Cost 6.2 : Time 10.00s : 4000.00 words/s : gNorm 1.4
Ep. 1 : Up. 60 : Sen. 8,131 : Cost 5.8 : Time 30.00s : 1400.00 words/s : gNorm 1.1
"""
NMT_RECORDS = [
    {"event": "train", "step": 20, "tokens": 30_000, "train_seconds": 300},
    {"event": "train", "step": 40, "tokens": 70_000, "train_seconds": 310},
    {"event": "valid", "step": 40},
    {"event": "train", "step": 60, "tokens": 112_000, "train_seconds": 340},
]
NMT_LOG = "".join(f"{json.dumps(record)}\n" for record in NMT_RECORDS)


@pytest.mark.parametrize(
    ("toolkit", "log"),
    [(eole, EOLE_LOG), (marian, MARIAN_LOG), (nmt_toolkit, NMT_LOG)],
    ids=["eole", "marian", "nmt"],
)
def test_all_log_formats_give_same_steady_state_throughput(toolkit, log):
    metrics = compute_training_metrics(toolkit.parse_progress(log), ProcessResult(log, 400, 900))
    assert metrics == {"tokens_per_second": 2050, "batch_tokens": 2050, "peak_megabytes": 900}


@pytest.mark.parametrize(
    ("target", "expected_status"),
    [
        ({"min_value": 3}, "at least 3x: met"),
        ({"min_value": 4}, "at least 4x: MISSED"),
        ({"max_value": 1.3}, "at most 1.3x: MISSED"),
    ],
)
def test_ratios_are_computed_per_round(target, expected_status):
    row = ReportRow("start", "milliseconds", Job("nmt", dict), Job("baseline", dict), **target)
    rounds = [
        {"nmt": {"milliseconds": nmt_value}, "baseline": {"milliseconds": baseline_value}}
        for nmt_value, baseline_value in [(30, 10), (40, 20), (200, 40)]
    ]
    assert report.format_cells(row, rounds)[2:] == (
        "40",
        "baseline: 20",
        "3.00x (2.00 to 5.00)",
        expected_status,
    )


def test_failed_process_raises_with_its_output():
    with pytest.raises(NmtError, match="status 1:\nno model"):
        run_process(sys.executable, "-c", "raise SystemExit(input())", stdin_text="no model\n")
