"""Time one toolkit's translation: read a job from a JSON file, and overwrite it with the result.

This runs in each toolkit's own environment, so it imports only the requested toolkit.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

TranslateFunction = Callable[[list[str]], list[str]]


def load_nmt(run_directory: str, precision: str, beam_size: int) -> TranslateFunction:
    import nmt
    from nmt.process import tune_process

    tune_process()  # as the command line does
    translator = nmt.load(run_directory, precision=precision)
    return lambda lines: translator.translate(lines, beam=beam_size)


def load_eole(**settings: object) -> TranslateFunction:
    from eole.config.run import PredictConfig
    from eole.inference_engine import InferenceEnginePY

    engine = InferenceEnginePY(PredictConfig(src="unused", **settings))
    return lambda lines: [best for best, *_ in engine.infer_list(lines)[2]]


def load_marian(flags: str) -> TranslateFunction:
    import pymarian

    return pymarian.Translator(flags).translate


def load_ctranslate2(
    model_directory: str, beam_size: int, batch_size: int, thread_count: int
) -> Callable[[list[list]], list[str]]:
    """The function takes (source tokens, reference length) pairs. Each core has its own batch."""
    import ctranslate2

    translator = ctranslate2.Translator(
        model_directory, compute_type="int8", inter_threads=thread_count, intra_threads=1
    )

    def translate(pairs: list[list]) -> list[str]:
        pairs, results = sorted(pairs, key=lambda pair: -len(pair[0])), []
        for start in range(0, len(pairs), batch_size):
            sources, lengths = zip(*pairs[start : start + batch_size], strict=True)
            length = round(sum(lengths) / len(lengths))
            results += translator.translate_batch(
                sources,
                beam_size=beam_size,
                min_decoding_length=length,
                max_decoding_length=length,
                asynchronous=True,
            )
        return [" ".join(result.result().hypotheses[0]) for result in results]

    return translate


LOADERS = {
    "nmt": load_nmt,
    "eole": load_eole,
    "marian": load_marian,
    "ctranslate2": load_ctranslate2,
}


def main(path: Path) -> None:
    job = json.loads(path.read_text())
    translate = LOADERS[job["toolkit"]](**job["settings"])
    translate(job["warm_up"])
    translations, seconds = [], []
    for lines in job["batches"]:
        start = time.perf_counter()
        translations += translate(lines)
        seconds.append(time.perf_counter() - start)
    path.write_text(json.dumps({"translations": translations, "seconds": seconds}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
