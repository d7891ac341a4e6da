"""Builds the translation model that a recipe describes."""

from functools import partial
from typing import assert_never

from nmt.config.translation import TranslationModelConfig
from nmt.models import attention, decoders
from nmt.models.encoders import RnnEncoder
from nmt.models.layers import Embedding
from nmt.models.rnn import CellFactory, GruCell, LstmCell
from nmt.models.seq2seq import Seq2Seq


def build_model(
    config: TranslationModelConfig, source_vocab_size: int, target_vocab_size: int | None
) -> Seq2Seq:
    """Return the model of `config`.

    If `target_vocab_size` is None, the encoder and the decoder share one embedding of
    `source_vocab_size` tokens.
    """
    make_cell = partial(GruCell if config.cell == "gru" else LstmCell, has_norm=config.cell_norm)
    source_embedding = target_embedding = Embedding(source_vocab_size, config.embedding_size)
    if target_vocab_size is not None:
        target_embedding = Embedding(target_vocab_size, config.embedding_size)
    encoder = RnnEncoder(
        source_embedding,
        make_cell,
        config.encoder_hidden_size,
        layer_count=config.layers,
        direction_count=config.direction_count,
        has_shortcut=config.encoder_shortcut,
        has_norm=config.layer_norm,
    )
    decoder = _build_decoder(config, target_embedding, make_cell)
    return Seq2Seq(encoder, decoder, has_tied_embeddings=config.tied_embeddings)


def _build_decoder(
    config: TranslationModelConfig, embedding: Embedding, make_cell: CellFactory
) -> decoders.Decoder:
    feature_size = config.embedding_size if config.tied_embeddings else config.hidden_size
    sizes = config.memory_size, config.hidden_size, config.layers, feature_size
    decoder_config = decoders.DecoderConfig(embedding, make_cell, *sizes, config.layer_norm)
    if config.attention == "none":
        return decoders.FixedContextDecoder(decoder_config, config.direction_count)
    layer = attention.Attention(_build_attention_score(config), _build_selector(config))
    if config.attention == "luong":
        return decoders.LuongDecoder(decoder_config, layer, has_input_feeding=config.input_feeding)
    if config.attention == "bahdanau":
        return decoders.BahdanauDecoder(decoder_config, layer)
    return decoders.ConditionalDecoder(decoder_config, layer)


def _build_attention_score(config: TranslationModelConfig) -> attention.AttentionScore:
    query_size, memory_size = config.hidden_size, config.memory_size
    match config.score:
        case "dot":
            return attention.DotScore()
        case "cosine":
            return attention.CosineScore()
        case "general":
            return attention.GeneralScore(query_size, memory_size)
        case "additive" | "concat" | None:
            sizes = query_size, memory_size, memory_size
            return attention.AdditiveScore(*sizes, has_norm=config.cell_norm)
        case _:
            assert_never(config.score)


def _build_selector(config: TranslationModelConfig) -> attention.GlobalSelector:
    if config.window == "local-m":
        return attention.LocalMonotonicSelector(config.window_radius)
    if config.window == "local-p":
        return attention.LocalPredictiveSelector(config.window_radius, config.hidden_size)
    return attention.GlobalSelector()
