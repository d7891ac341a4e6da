"""A translator's encoder and decoder step as ONNX graphs, traced from the modules that search runs.

The graphs exchange two opaque tensors, `memory` and `state`, so that every architecture has the
same interface.
"""

import json
import logging
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nmt.errors import NmtError, make_missing_extra_error
from nmt.export.dynamic_length import OnnxCell, SingleSequencePacking
from nmt.kernels.gradients import GradientAccumulator
from nmt.models.decoders import DecoderState
from nmt.models.layers import prepare_model
from nmt.models.seq2seq import Seq2Seq
from nmt.runs.run import Run
from nmt.runs.run_files import FileContents
from nmt.runs.weights import load_weights
from nmt.search.generator import build_ensemble_output_layer
from nmt.search.token_classes import EOS_CLASS, classify_tokens
from nmt.tasks.translation.assets import TranslationAssets
from nmt.text.special_tokens import BOS, EOS


def export_onnx(run: Run) -> FileContents:
    """Return the ONNX graphs, tokenizers and config.json of the translation `run`, by file name."""
    assets = TranslationAssets.read(run)
    if assets.recipe.model.cell_norm:
        raise NmtError(
            "ONNX's recurrent operators do not support model.cell_norm=true. "
            "Export without --format onnx."
        )
    model = assets.build_model().eval().requires_grad_(False)
    load_weights(run, model)
    tokenizer = assets.target_tokenizer
    special_ids = tokenizer.byte_ids, tokenizer.blank_ids, tokenizer.control_ids
    token_classes, _ = classify_tokens(len(model.output_bias), len(tokenizer), *special_ids)
    is_banned = torch.from_numpy(token_classes < EOS_CLASS)  # class 0 and the placeholder tokens
    source, tokens = torch.tensor([40, 41, 42, 43, EOS]), torch.tensor([BOS] * 3)  # example inputs
    with torch.no_grad():
        encoder = _EncoderGraph(model)
        memory, state = encoder(source)
        step = _DecoderStepGraph(model, encoder.initialize_state(source), is_banned)
        inputs = {"tokens": tokens, "state": state.repeat(len(tokens), 1), "memory": memory}
        step_output_names = ["log_probabilities", "next_state", "attention"]
        graphs = {
            "encoder.onnx": _trace_module(encoder, {"source": source}, ["memory", "state"]),
            "step.onnx": _trace_module(step, inputs, step_output_names),
        }
    config = {
        "source_lang": assets.recipe.source_lang,
        "target_lang": assets.recipe.target_lang,
        "bos": BOS,
        "eos": EOS,
        "length_ratio": assets.length_ratio,
    }
    return graphs | {
        "source.model": assets.source_tokenizer.model_bytes,
        "target.model": tokenizer.model_bytes,
        "config.json": json.dumps(config, indent=2).encode(),
    }


class _EncoderGraph(nn.Module):
    def __init__(self, model: Seq2Seq) -> None:
        super().__init__()
        self.model = model
        encoder: Any = model.encoder
        encoder.cells = [list(map(OnnxCell, layer)) for layer in encoder.cells]

    def initialize_state(self, source: Tensor) -> DecoderState:
        prepare_model(self.model, torch.float32)
        encoder: Any = self.model.encoder
        memory = encoder.encode_embedded(encoder.embedding(source), SingleSequencePacking(source))
        state = self.model.decoder.initialize_state(memory)
        if getattr(self.model.decoder, "feed_input", None):  # it has no bias, so zeros are a no-op
            state = state._replace(extra=torch.zeros(1, len(self.model.decoder.combine.weight)))
        return state

    def forward(self, source: Tensor) -> tuple[Tensor, Tensor]:  # [S] -> [S, D], [1, D]
        state = self.initialize_state(source)
        memory = torch.zeros_like(source[:, None], dtype=torch.float32)
        if cache := state.attention_cache:
            memory = torch.cat([cache.keys.value[0], cache.values.value[0]], 1)
        return memory, torch.cat([*_flatten_state(state), torch.zeros(1, 1)], 1)


class _DecoderStepGraph(nn.Module):
    def __init__(self, model: Seq2Seq, example_state: DecoderState, is_banned: Tensor) -> None:
        super().__init__()
        self.model, self._example_state, self._is_banned = model, example_state, is_banned

    def forward(self, tokens: Tensor, state: Tensor, memory: Tensor) -> tuple[Tensor, ...]:
        """Each row of `tokens` and `state` is one hypothesis for the sentence in `memory`."""
        prepare_model(self.model, torch.float32)
        decoder, step = self.model.decoder, state[:, -1:]
        embedded, projected = decoder.embed(tokens)
        new_state, outputs, weights = decoder(projected, self._unflatten_state(state, memory))
        token_ids = np.arange(len(self._is_banned))
        output_layer = build_ensemble_output_layer([self.model], token_ids, torch.float32)
        logits = output_layer([decoder.readout(embedded, *outputs)])
        log_probs = logits.compute_log_probs(tokens.shape[0])  # [R, V]
        if weights is None:
            weights = 0 * step * memory[:, 0]  # [R, S]
        next_state = torch.cat([*_flatten_state(new_state), step + 1], 1)
        return log_probs.masked_fill(self._is_banned, -torch.inf), next_state, weights

    def _unflatten_state(self, state: Tensor, memory: Tensor) -> DecoderState:
        example, cache = self._example_state, self._example_state.attention_cache
        chunks = iter(state.split([*(tensor.shape[1] for tensor in _flatten_state(example)), 1], 1))
        cells = [tuple(next(chunks) for _ in cell) for cell in example.cells]
        extra = None if example.extra is None else next(chunks)
        step: Any = next(chunks)[:, 0].long()
        if cache:
            sizes = [cache.keys.value.shape[2], cache.values.value.shape[2]]
            keys, values = map(GradientAccumulator, memory[None].split(sizes, 2))
            lengths, indices = torch.full([1], memory.shape[0]), torch.zeros_like(step)
            cache = cache._replace(keys=keys, values=values, lengths=lengths, batch_indices=indices)
        return DecoderState(cells, extra, cache, step)


def _flatten_state(state: DecoderState) -> list[Tensor]:
    tensors = [tensor for cell in state.cells for tensor in cell]
    return tensors if state.extra is None else [*tensors, state.extra]


def _trace_module(module: nn.Module, inputs: dict[str, Tensor], output_names: list[str]) -> bytes:
    try:
        from onnxscript.ir.passes.common import ClearMetadataAndDocStringPass
    except ImportError:
        raise make_missing_extra_error("An ONNX export", "onnx") from None
    for library in "torch.onnx", "onnxscript":
        logging.getLogger(library).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=output_names,
            dynamic_shapes=[{0: "length" if n in ("source", "memory") else "rows"} for n in inputs],
            verbose=False,
        )
    assert program
    ClearMetadataAndDocStringPass()(program.model)  # the metadata has stack traces with local paths
    return bytes(program.model_proto.SerializeToString())
