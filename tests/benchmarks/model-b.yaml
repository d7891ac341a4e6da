# Reference model B, timed against Marian: a conditional GRU with additive attention.
source_lang: en
target_lang: de
data:
  corpus: multi30k
tokenizer:
  type: bpe
  vocab_size: 8000
model:
  cell: gru
  attention: conditional
  score: additive
  embedding_size: 256
  hidden_size: 256
  encoder_size: 256
  tied_embeddings: true
  encoder_shortcut: false
  layer_norm: false
  dropout: 0.2
training:
  optimizer: adamw
  batch_tokens: 2048
  dropout_ramp: 0
