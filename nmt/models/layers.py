"""Basic layers, and the caching of their prepacked weights.

A layer packs its weights at each call, or once within `cache_weights`. For inference,
`prepare_model` keeps them packed across calls.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from nmt.kernels.constants import VECTOR_WIDTH
from nmt.kernels.dropout import dropout
from nmt.kernels.gradients import GradientAccumulator
from nmt.kernels.linear import get_activation_dtype, prepack_weights
from nmt.kernels.norm import layer_norm
from nmt.kernels.onednn import MatmulFunction, get_fingerprint

Packed = TypeVar("Packed")
_weight_cache: ContextVar[dict[object, Any] | None] = ContextVar("weight_cache", default=None)
_skips_initialization = ContextVar("skips_initialization", default=False)
# Constructors do not use torch's global generator, so that the weights for a given seed depend only
# on `initialize_weights`.
_constructor_generator = torch.Generator()


@contextmanager
def cache_weights() -> Iterator[None]:
    """Pack each layer's weights only once within this block, which is one forward pass."""
    outer_cache = _weight_cache.get()
    token = _weight_cache.set({} if outer_cache is None else outer_cache)
    try:
        yield
    finally:
        _weight_cache.reset(token)


def _get_cached(layer: nn.Module, pack: Callable[[], Packed]) -> Packed:
    cache = _weight_cache.get()
    if cache is None:
        return pack()
    key = layer, torch.is_grad_enabled()
    if key not in cache:
        cache[key] = pack()
    packed: Packed = cache[key]
    return packed


@contextmanager
def skip_initialization() -> Iterator[None]:
    """Leave the weights of layers built within this block uninitialized, for loading."""
    token = _skips_initialization.set(True)
    try:
        yield
    finally:
        _skips_initialization.reset(token)


class MixedPrecisionModule(nn.Module):
    """A module with fp32 weights that computes in `compute_dtype`, which `prepare_model` sets."""

    compute_dtype = torch.float32


def prepare_model(model: nn.Module, dtype: torch.dtype) -> None:
    """Set the compute `dtype` of `model`. With gradients disabled, also prepack its weights.

    Prepacked weights follow every update that autograd can detect, which excludes in-place writes
    through `.data` or NumPy. After those, call this again.
    """
    is_inference = not (torch.is_grad_enabled() or torch.compiler.is_exporting())
    for module in model.modules():
        if isinstance(module, MixedPrecisionModule) and module.compute_dtype is not dtype:
            module.compute_dtype = dtype
        if isinstance(module, Linear):
            module.set_prepacked(is_inference)


class _WeightedLayer(MixedPrecisionModule):
    __call__: Callable[..., Tensor]
    weight: nn.Parameter

    def get_compute_dtype(self) -> torch.dtype:
        """Return `compute_dtype`, or the weight's dtype if the module was cast from fp32."""
        dtype = self.weight.dtype
        return self.compute_dtype if dtype is torch.float32 else dtype

    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        """Sample the weights from `generator`, by default torch's global one."""
        raise NotImplementedError

    def _create_weight(self, *shape: int) -> None:
        self.weight = nn.Parameter(torch.empty(shape))
        if not _skips_initialization.get():
            self.reset_parameters(_constructor_generator if self.weight.is_cpu else None)


class _PrepackedWeights(NamedTuple):
    multiply: MatmulFunction
    fingerprint: object
    sources: list[Tensor]  # kept alive, so that no new tensor can have their addresses


class Linear(_WeightedLayer):
    """`x @ weight.T + bias` for `x` `[R, D]`. With `has_norm`, a LayerNorm replaces `bias`."""

    _prepacked: _PrepackedWeights | None = None

    def __init__(
        self, input_size: int, output_size: int, *, has_bias: bool = True, has_norm: bool = False
    ) -> None:
        super().__init__()
        self._create_weight(output_size, input_size)
        self.bias = nn.Parameter(torch.zeros(output_size)) if has_bias and not has_norm else None
        self.norm = LayerNorm(output_size) if has_norm else None

    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        bound = self.weight.shape[1] ** -0.5
        nn.init.uniform_(self.weight, -bound, bound, generator=generator)

    def forward(self, x: Tensor) -> Tensor:
        if self._prepacked is None or torch.is_grad_enabled():
            y = _get_cached(self, self._pack_weights)(x)
        else:
            if self._prepacked.fingerprint != self._get_fingerprint():
                self.set_prepacked(True)
            y = self._prepacked.multiply(x)
        norm = self.norm
        return y if norm is None else norm(y)

    def set_prepacked(self, is_prepacked: bool) -> None:
        """Pack the weights for all later calls without gradients, or release the packed copy."""
        if is_prepacked:
            sources = [parameter.detach() for parameter in self.parameters()]
            fingerprint = self._get_fingerprint()
            self._prepacked = _PrepackedWeights(self._pack_weights(), fingerprint, sources)
        elif self._prepacked:
            self._prepacked = None

    def _pack_weights(self) -> MatmulFunction:
        return prepack_weights(self.weight, self.bias, self.get_compute_dtype())

    def _get_fingerprint(self) -> object:
        bias = self.bias
        return get_fingerprint(self.weight), None if bias is None else get_fingerprint(bias)

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()  # type: ignore[no-untyped-call]
        return state | {"_prepacked": None}


class LayerNorm(nn.Module):
    """Layer normalization of `x` `[R, size]`. `affine` holds the gain and the bias."""

    __call__: Callable[..., Tensor]

    def __init__(self, size: int) -> None:
        super().__init__()
        self.affine = nn.Parameter(torch.stack([torch.ones(size), torch.zeros(size)]))

    def forward(self, x: Tensor) -> Tensor:
        return layer_norm(x, _get_cached(self, self._create_accumulator))

    def _create_accumulator(self) -> GradientAccumulator:
        return GradientAccumulator(self.affine, per_thread=True)


class Dropout(nn.Module):
    """Dropout with probability `rate_factor * rate`. `set_dropout` sets `rate` for a model."""

    __call__: Callable[..., Tensor]

    def __init__(self, rate_factor: float = 1.0) -> None:
        super().__init__()
        self.rate_factor = rate_factor
        self.rate = 0.0

    def forward(self, x: Tensor) -> Tensor:
        return dropout(x, self.rate * self.rate_factor) if self.training and self.rate else x


class Embedding(_WeightedLayer):
    """Embeddings scaled by `sqrt(size)`, so that the output layer can be tied to them."""

    def __init__(self, vocab_size: int, size: int) -> None:
        super().__init__()
        self.size = size
        # Pad to whole SIMD vectors for the kernels. Search never selects a padding row.
        self._create_weight(vocab_size + -vocab_size % VECTOR_WIDTH, size)
        self.dropout = Dropout()
        self.word_dropout = 0.0

    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        nn.init.normal_(self.weight, std=0.5 * self.size**-0.5, generator=generator)

    def forward(self, tokens: Tensor) -> Tensor:  # [N] -> [N, D]
        vectors = functional.embedding(tokens, self.weight) * self.size**0.5
        if self.training and self.word_dropout:
            vectors = vectors * (torch.rand_like(vectors[:, :1]) >= self.word_dropout)
        return self.dropout(vectors.to(get_activation_dtype(self.get_compute_dtype())))


def set_dropout(model: nn.Module, rate: float, word_rate: float) -> None:
    """Set the dropout `rate` and the embeddings' `word_rate` throughout `model`."""
    for module in model.modules():
        if isinstance(module, Dropout):
            module.rate = rate
        elif isinstance(module, Embedding):
            module.word_dropout = word_rate


def initialize_weights(model: nn.Module) -> None:
    """Reinitialize the linear and embedding weights of `model` from torch's global generator."""
    for module in model.modules():
        if isinstance(module, _WeightedLayer):
            module.reset_parameters()
