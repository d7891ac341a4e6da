"""Builds the classification model that a recipe describes."""

from torch import nn

from nmt.config.classification import ClassificationModelConfig
from nmt.models.classifier import SequenceClassifier
from nmt.models.encoders import RnnEncoder
from nmt.models.layers import Embedding
from nmt.models.pooling import AttentionPooling, LastStatePooling, SelfAttention
from nmt.models.rnn import GruCell, LstmCell


def build_model(
    config: ClassificationModelConfig, vocab_size: int, label_count: int
) -> SequenceClassifier:
    """Return the model of `config`, for `vocab_size` tokens and `label_count` labels."""
    encoder = RnnEncoder(
        Embedding(vocab_size, config.embedding_size),
        GruCell if config.cell == "gru" else LstmCell,
        config.hidden_size,
        layer_count=config.layers,
        direction_count=2,
        has_shortcut=False,
        has_norm=False,
    )
    self_attention = (
        SelfAttention(encoder.output_size, config.hidden_size)
        if config.self_attention
        else nn.Identity()
    )
    pooling = (
        AttentionPooling(encoder.output_size)
        if config.pooling == "attention"
        else LastStatePooling(config.hidden_size)
    )
    return SequenceClassifier(encoder, self_attention, pooling, label_count)
