# Reference model A, timed against Eole: an LSTM with Luong's general attention and input feeding.
source_lang: en
target_lang: de
data:
  corpus: multi30k
tokenizer:
  type: bpe
  vocab_size: 8000
model:
  cell: lstm
  attention: luong
  score: general
  embedding_size: 256
  hidden_size: 512
  encoder_size: 256
  tied_embeddings: false
  encoder_shortcut: false
  layer_norm: false
  dropout: 0.3
training:
  optimizer: adamw
  batch_tokens: 2048
  dropout_ramp: 0
