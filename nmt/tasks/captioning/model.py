"""Builds the captioning model that a recipe describes."""

import torch

from nmt import hardware
from nmt.config.captioning import CaptioningRecipe
from nmt.models.attention import AdditiveScore
from nmt.models.decoders import DecoderConfig
from nmt.models.layers import Embedding
from nmt.models.region_encoder import RegionEncoder
from nmt.models.rnn import LstmCell
from nmt.models.seq2seq import Seq2Seq
from nmt.models.show_attend_tell import HardSelector, ShowAttendTellDecoder, SoftSelector


def build_model(recipe: CaptioningRecipe, vocab_size: int, feature_size: int) -> Seq2Seq:
    """Return the model of `recipe`, for `vocab_size` tokens and `feature_size` values a region."""
    config = recipe.model
    embedding = Embedding(vocab_size, config.embedding_size)
    region_size, hidden_size = config.region_size, config.hidden_size
    decoder_config = DecoderConfig(
        embedding, LstmCell, region_size, hidden_size, 1, config.embedding_size, has_norm=True
    )
    score = AdditiveScore(hidden_size, region_size, region_size, has_norm=False)
    decoder = ShowAttendTellDecoder(decoder_config, score, _build_selector(recipe))
    return Seq2Seq(RegionEncoder(feature_size, region_size), decoder, has_tied_embeddings=True)


def get_backbone_dtype(decoder_dtype: torch.dtype, device: torch.device) -> torch.dtype:
    """Return the dtype of the backbone for a decoder that runs in `decoder_dtype` on `device`.

    It is never int8, in which a backbone loses too much accuracy.
    """
    dtypes = {decoder_dtype, hardware.select_training_dtype("auto", device)}
    if dtypes & {torch.float32, torch.int16}:
        return torch.float32
    return torch.bfloat16


def _build_selector(recipe: CaptioningRecipe) -> SoftSelector | HardSelector:
    training = recipe.training
    if recipe.model.attention == "soft":
        return SoftSelector(training.coverage_weight)
    loss_weights = training.reinforce_weight, training.entropy_weight
    return HardSelector(*loss_weights, training.expected_share, training.discount)
