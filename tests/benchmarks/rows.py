"""The rows of the benchmark report: each has a metric, a baseline and a target."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.benchmarks import ctranslate2, eole, marian, nmt_toolkit
from tests.benchmarks.protocol import Metrics

# Without bf16, Eole would take minutes on the whole workload.
AVX2_LINE_COUNT = 2000


@dataclass(frozen=True)
class Job:
    """One measurement. Rows that name the same job share its metrics within a round."""

    name: str
    measure: Callable[[], Metrics]
    prepare: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class ReportRow:
    """`min_value` and `max_value` bound nmt's ratio to the baseline, or its value without one."""

    name: str
    metric: str
    nmt_job: Job
    baseline_job: Job | None = None
    min_value: float | None = None
    max_value: float | None = None

    @property
    def jobs(self) -> list[Job]:
        return [self.baseline_job, self.nmt_job] if self.baseline_job else [self.nmt_job]


def build_all_rows(get_default_model: Callable[[], Path]) -> list[ReportRow]:
    return [
        *build_ctranslate2_rows(get_default_model, is_avx2_only=True),
        *build_ctranslate2_rows(get_default_model, is_avx2_only=False),
        *build_training_rows(),
        *build_translation_rows(),
        *build_default_model_rows(get_default_model),
    ]


def build_ctranslate2_rows(get_run: Callable[[], Path], is_avx2_only: bool) -> list[ReportRow]:
    rows = []
    for search, beam_size, min_ratio in ("beam", 5, 3), ("greedy", 1, 2):
        setting = f"beam {beam_size}, {'AVX2' if is_avx2_only else 'native'}"
        arguments = get_run, beam_size, is_avx2_only
        nmt_job = Job(
            f"nmt default, {setting}",
            partial(nmt_toolkit.measure_validation_set, *arguments),
            get_run,
        )
        baseline_job = Job(
            f"CTranslate2, {setting}",
            partial(ctranslate2.measure_translation, *arguments),
            ctranslate2.get_python,
        )
        name = f"{search}-ct2" if is_avx2_only else f"{search}-ct2-native"
        rows.append(ReportRow(name, "sentences_per_second", nmt_job, baseline_job, min_ratio))
    return rows


def build_training_rows() -> list[ReportRow]:
    """The step counts give each side about 15 timed seconds on two cores."""
    eole_bf16 = Job("Eole A, training in bf16", partial(eole.measure_training, 60), eole.get_python)
    eole_avx2 = Job(
        "Eole A, training, AVX2",
        partial(eole.measure_training, 40, is_avx2_only=True),
        eole.get_python,
    )
    marian_b = Job("Marian B, training", partial(marian.measure_training, 40), marian.get_python)
    nmt_a = Job("nmt A, training", partial(nmt_toolkit.measure_training, "a", 120))
    nmt_avx2 = Job(
        "nmt A, training, AVX2", partial(nmt_toolkit.measure_training, "a", 60, is_avx2_only=True)
    )
    nmt_b = Job("nmt B, training", partial(nmt_toolkit.measure_training, "b", 140))
    return [
        ReportRow("train-a", "tokens_per_second", nmt_a, eole_bf16, min_value=3),
        ReportRow("train-memory", "peak_megabytes", nmt_a, eole_bf16, max_value=1),
        ReportRow("train-b", "tokens_per_second", nmt_b, marian_b, min_value=7),
        ReportRow("train-avx2", "tokens_per_second", nmt_avx2, eole_avx2, min_value=2.3),
    ]


def build_translation_rows() -> list[ReportRow]:
    get_model_a, get_model_b = (
        partial(nmt_toolkit.get_model, "a"),
        partial(nmt_toolkit.get_model, "b"),
    )
    avx2_options = {"line_count": AVX2_LINE_COUNT, "is_avx2_only": True}
    eole_beam = Job("Eole A, beam 5", partial(eole.measure_translation, 5), eole.get_model)
    eole_greedy = Job("Eole A, greedy", partial(eole.measure_translation, 1), eole.get_model)
    eole_avx2 = Job(
        "Eole A, beam 5, AVX2", partial(eole.measure_translation, 5, **avx2_options), eole.get_model
    )
    marian_beam = Job("Marian B, beam 5", partial(marian.measure_translation, 5), marian.get_model)
    nmt_beam = build_translation_job("nmt A, beam 5", get_model_a, 5)
    nmt_fp32 = build_translation_job("nmt A, beam 5, fp32", get_model_a, 5, precision="fp32")
    nmt_greedy = build_translation_job("nmt A, greedy", get_model_a, 1)
    nmt_avx2 = build_translation_job("nmt A, beam 5, AVX2", get_model_a, 5, **avx2_options)
    nmt_b = build_translation_job("nmt B, beam 5", get_model_b, 5)
    return [
        ReportRow("beam-a", "sentences_per_second", nmt_beam, eole_beam, min_value=4),
        ReportRow("translate-memory", "peak_megabytes", nmt_beam, eole_beam, max_value=1),
        ReportRow("exact-a", "sentences_per_second", nmt_fp32, eole_beam),
        ReportRow("greedy-a", "sentences_per_second", nmt_greedy, eole_greedy, min_value=4),
        ReportRow("beam-b", "sentences_per_second", nmt_b, marian_beam, min_value=12),
        ReportRow("beam-avx2", "sentences_per_second", nmt_avx2, eole_avx2, min_value=2),
    ]


def build_default_model_rows(get_run: Callable[[], Path]) -> list[ReportRow]:
    auto_precision = build_translation_job("nmt default, beam 5", get_run, 5)
    fp32 = build_translation_job("nmt default, beam 5, fp32", get_run, 5, precision="fp32")
    latency = Job(
        "nmt default, one sentence", partial(nmt_toolkit.measure_latency, get_run), get_run
    )
    one_line = Job(
        "nmt translate, one line",
        partial(nmt_toolkit.measure_single_line_command, get_run),
        get_run,
    )
    torch_import = Job(
        "import torch",
        partial(nmt_toolkit.measure_process_time, nmt_toolkit.PYTHON, "-c", "import torch"),
    )
    help_command = Job(
        "nmt --help", partial(nmt_toolkit.measure_process_time, *nmt_toolkit.NMT_COMMAND, "--help")
    )
    import_count = Job("nmt --help, score --ref", nmt_toolkit.count_torch_imports)
    return [
        ReportRow("default", "sentences_per_second", auto_precision, fp32),
        ReportRow("latency", "milliseconds", latency, max_value=10),
        ReportRow("one-line", "milliseconds", one_line, torch_import, max_value=1.3),
        ReportRow("help", "milliseconds", help_command, max_value=300),
        ReportRow("no-torch", "imports", import_count, max_value=0),
    ]


def build_translation_job(
    name: str, get_run: Callable[[], Path], beam_size: int, **options: object
) -> Job:
    return Job(
        name, partial(nmt_toolkit.measure_translation, get_run, beam_size, **options), get_run
    )
