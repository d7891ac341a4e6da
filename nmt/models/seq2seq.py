"""The sequence-to-sequence model: an encoder, a decoder and an output layer."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nmt.kernels.loss import LossTargets, compute_output_loss
from nmt.models.decoders import Decoder, DecoderState, DecoderStepOutput
from nmt.models.layers import MixedPrecisionModule, cache_weights
from nmt.models.packing import Packing, PaddedTokens, build_packing
from nmt.text.special_tokens import BOS, EOS, PAD

SourceBatch = NDArray[Any]  # the encoder's input: token ids [B, S] or region features [B, S, D]


class TeacherForcingOutput(NamedTuple):
    """The result of a forward pass. N counts the target tokens without padding, in packed order."""

    features: Tensor  # [N, D]: the output layer's input
    tokens: Tensor  # [N]
    steps: list[DecoderStepOutput]
    packing: Packing
    order: NDArray[np.int64]  # [B]: the batch index of each row of a step

    def unpack_by_example(self, packed: Tensor) -> Tensor:
        """Return `packed` `[N, D]` as a zero-padded `[B, T, D]`, in the original batch order."""
        return self.packing.unpack(packed)[np.argsort(self.order)]

    def get_attention_weights(self) -> Tensor:
        """Return the attention weights `[B, T, S]` with which each target token was predicted."""
        weights = [step.weights for step in self.steps if step.weights is not None]
        return self.unpack_by_example(torch.cat(weights))


class Seq2Seq(MixedPrecisionModule):
    """An encoder-decoder. `encoder` is any module that maps a `SourceBatch` to a `Memory`."""

    __call__: Callable[..., TeacherForcingOutput]
    target_counts: Tensor  # [V]: each token's frequency in the training targets

    def __init__(self, encoder: nn.Module, decoder: Decoder, *, has_tied_embeddings: bool) -> None:
        super().__init__()
        self.encoder = encoder
        self.decoder = decoder
        vocab_size, feature_size = len(decoder.embedding.weight), len(decoder.combine.weight)
        self.output_bias = nn.Parameter(torch.zeros(vocab_size))
        self.register_buffer("target_counts", torch.zeros(vocab_size, dtype=torch.int64))
        self.output_weight = (
            decoder.embedding.weight
            if has_tied_embeddings
            else nn.Parameter(torch.zeros(vocab_size, feature_size))
        )

    def initialize_output_bias(self, tokens: NDArray[np.int32], sentence_count: int) -> None:
        """Set `target_counts` from the target `tokens`, and the output bias to their log counts.

        `tokens` excludes EOS, which occurs `sentence_count` times.
        """
        counts = np.zeros(len(self.target_counts), np.int64)
        for chunk in np.array_split(tokens, 1 + len(tokens) // 1_000_000):  # bincount makes a copy
            counts += np.bincount(chunk, minlength=len(counts))
        counts[EOS] += sentence_count
        self.target_counts = torch.from_numpy(counts)
        log_counts = self.target_counts.float().log1p()
        self.output_bias.data = log_counts - log_counts.mean()

    def initialize_state(self, source: SourceBatch) -> DecoderState:
        """Encode `source`, and return the decoder's initial state."""
        return self.decoder.initialize_state(self.encoder(source))

    @cache_weights()
    def forward(self, source: SourceBatch, target: PaddedTokens) -> TeacherForcingOutput:
        """Run the decoder over `target` `[B, T]` with teacher forcing, given `source`."""
        order = np.argsort((target == PAD).sum(1), kind="stable")  # longest first, as in `Packing`
        state = self.initialize_state(source[order])
        tokens, packing = build_packing(target[order], self.output_bias.device)
        previous_tokens = nn.functional.pad(tokens[:, :-1], (1, 0), value=BOS)  # [B, T]
        embedded, projected = self.decoder.embed(packing.pack(previous_tokens))
        steps, batch_sizes = [], packing.batch_sizes
        for row_count, step_input in zip(batch_sizes, projected.split(batch_sizes), strict=True):
            if row_count < state.top_output.shape[0]:
                state = state.truncate_rows(row_count)
            steps.append(self.decoder(step_input, state))
            state = steps[-1].state
        outputs = map(torch.cat, zip(*(step.outputs for step in steps), strict=True))
        features = self.decoder.readout(embedded, *outputs)  # [N, D]
        return TeacherForcingOutput(features, packing.pack(tokens), steps, packing, order)

    def compute_loss(
        self,
        output: TeacherForcingOutput,
        label_smoothing: float,
        token_losses: Tensor | None = None,
        consistency_weight: float = 0.0,
    ) -> Tensor:
        """Return the cross-entropy of `output` with `label_smoothing`, summed over its tokens.

        `token_losses` `[N]` receives each token's loss. A nonzero `consistency_weight` (R-Drop)
        requires each example to be in two adjacent rows of the batch.
        """
        targets = LossTargets(output.tokens, label_smoothing, consistency_weight)
        return compute_output_loss(
            output.features,
            self.output_weight,
            self.output_bias,
            targets,
            self.compute_dtype,
            token_losses,
        )
