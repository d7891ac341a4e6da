"""The Python API neither changes nor depends on the state of its host process."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import nmt
from nmt.training.callbacks import TrainingCallback
from tests.helpers.corpora import write_project
from tests.helpers.paths import CHECKOUT, STORED_RUNS

OVERRIDES = {"training.max_steps": 3}
LINES = ["The dog sleeps.", "The woman sees a small cat."]
HOST_PROGRAM = """
import ctypes, gc, json, os, random, signal, sys
import numpy as np, torch, torch._dynamo  # torch's optimizers import it, and it sets a variable

def snapshot_state():
    return {
        "environment": dict(os.environ),
        "signals": [signal.getsignal(number) for number in signal.Signals],
        "threads": torch.get_num_threads(),
        "torch generator": torch.get_rng_state().tolist(),
        "numpy generator": np.random.get_state()[1].tolist(),
        "python generator": random.getstate(),
        "dtype": torch.get_default_dtype(),
        "grad mode": torch.is_grad_enabled(),
        "gc": gc.get_threshold(),
    }

symbols = []
sys.addaudithook(lambda event, args: event == "ctypes.dlsym" and symbols.append(args[1]))
torch.set_default_dtype(torch.float64)
torch.set_grad_enabled(False)
torch.set_num_threads(2)
before = snapshot_state()
import nmt
run = nmt.train(sys.argv[1], sys.argv[2], {"training.max_steps": 2})
nmt.score(nmt.load(run).translate(["The dog sleeps."]), ["Der Hund."])
changed = [name for name, value in snapshot_state().items() if value != before[name]]
print(json.dumps(changed + ["mallopt"] * ("mallopt" in symbols)))
"""


@contextmanager
def use_float64_default():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() is torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


HOST_STATES = {
    "float64": use_float64_default,
    "no_grad": torch.no_grad,
    "inference_mode": torch.inference_mode,
    "autocast": lambda: torch.autocast("cpu"),
    "default_device": lambda: torch.device("meta"),
    "thread": nullcontext,
}


def call_in_state(state_name, function):
    with HOST_STATES[state_name](), ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result() if state_name == "thread" else function()


def train_weights(recipe, name):
    run = nmt.train(recipe, recipe.with_name(name), OVERRIDES)
    return Path(run, "model.safetensors").read_bytes()


def run_inference(image_path):
    translator, classifier, captioner = (
        nmt.load(STORED_RUNS / f"format-2-{task}", device="cpu")
        for task in ("translation", "classification", "captioning")
    )
    return (
        translator.search(LINES),
        translator.rescore(LINES, ["Der Hund.", "Die Frau."]),
        translator.translate(LINES, sampling=nmt.Sampling(3)),
        classifier.classify(["The film was superb"]),
        [caption[:2] for caption in captioner.iter_captions([image_path])],
    )


@pytest.fixture(scope="module")
def shared_recipe(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("project"), 300)


@pytest.fixture(scope="module")
def expected_weights(shared_recipe):
    return train_weights(shared_recipe, "expected")


@pytest.fixture(scope="module")
def image_path(tmp_path_factory):
    Image.new("RGB", (32, 32), "red").save(path := tmp_path_factory.mktemp("images") / "red.png")
    return path


def test_host_state_is_unchanged(shared_recipe, tmp_path):
    tuning_variables = "GOMP_SPINCOUNT", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"
    environment = {
        name: value for name, value in os.environ.items() if name not in tuning_variables
    }
    command = [sys.executable, "-c", HOST_PROGRAM, shared_recipe, tmp_path / "run"]
    assert json.loads(subprocess.check_output(command, cwd=CHECKOUT, env=environment)) == []


@pytest.mark.parametrize("state_name", HOST_STATES)
def test_training_is_independent_of_host_state(shared_recipe, expected_weights, state_name):
    weights = call_in_state(state_name, lambda: train_weights(shared_recipe, state_name))
    assert weights == expected_weights


def test_concurrent_trainings_are_reproducible(shared_recipe, expected_weights):
    with ThreadPoolExecutor(2) as pool:
        weights = list(pool.map(train_weights, [shared_recipe] * 2, ["first", "second"]))
    assert weights == [expected_weights] * 2


@pytest.mark.parametrize("state_name", HOST_STATES)
def test_inference_is_independent_of_host_state(image_path, state_name):
    generator_state = torch.get_rng_state()
    results = call_in_state(state_name, lambda: run_inference(image_path))
    assert results == run_inference(image_path)
    assert torch.equal(torch.get_rng_state(), generator_state)


def test_host_signal_handlers_stay_installed_during_training(shared_recipe, tmp_path):
    signal_numbers, observed = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP), []

    class HandlerRecorder(TrainingCallback):
        def on_step_end(self, status):
            observed.append([signal.getsignal(number) for number in signal_numbers])

    previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        expected = [signal.getsignal(number) for number in signal_numbers]
        nmt.train(shared_recipe, tmp_path / "run", OVERRIDES, HandlerRecorder())
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert observed == [expected] * 3


@pytest.mark.parametrize(
    "call",
    [
        lambda _: nmt.train({"source_lang": "en"}),
        lambda _: nmt.train(None),
        lambda _: nmt.train("multi30k-en-de", 5),
        lambda _: nmt.train("multi30k-en-de", overrides="training.seed=2"),
        lambda _: nmt.train("multi30k-en-de", overrides=None),
        lambda _: nmt.train("multi30k-en-de", overrides={1: 2}),
        lambda _: nmt.train("multi30k-en-de", callback=print),
        lambda _: nmt.load(None),
        lambda _: nmt.load([STORED_RUNS / "format-1"]),
        lambda _: nmt.load(STORED_RUNS / "format-1", 3),
        lambda _: nmt.load(STORED_RUNS / "format-1", device=[]),
        lambda _: nmt.load(STORED_RUNS / "format-1", precision=torch.float32),
        lambda _: nmt.score(None, ["a"]),
        lambda _: nmt.score(["a"], ["a"], lang=5),
        lambda _: nmt.score(["a"], ["a"], tokenize=["13a"]),
        lambda _: nmt.Sampling(temperature="hot"),
        lambda _: nmt.Sampling(1.5),
        lambda translator: translator.translate(None),
        lambda translator: translator.translate(LINES, beam="5"),
        lambda translator: translator.translate(LINES, raw="no"),
        lambda translator: translator.translate(LINES, sampling=True),
        lambda translator: translator.translate(LINES, glossary=5),
        lambda translator: translator.search(LINES, n_best=None),
        lambda translator: translator.rescore(LINES, None),
        lambda translator: translator.attention(7),
        lambda translator: translator.align(None, None),
        lambda _: nmt.load(STORED_RUNS / "format-2-classification").classify(3),
        lambda _: nmt.load(STORED_RUNS / "format-2-captioning").caption(None),
    ],
)
def test_wrong_argument_type_raises_nmt_error(call):
    with pytest.raises(nmt.NmtError):
        call(nmt.load(STORED_RUNS / "format-1"))


def test_numpy_arguments_are_accepted():
    translator = nmt.load(STORED_RUNS / "format-1")
    actual = translator.translate(np.array(LINES), length_penalty=np.float64(1), raw=np.False_)
    assert actual == translator.translate(LINES, length_penalty=1)
