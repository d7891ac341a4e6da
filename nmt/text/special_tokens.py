"""Token ids that are the same in every tokenizer. No text encodes to any of them."""

PAD, UNK, BOS, EOS = range(4)
# Placeholder tokens, which represent the spans that bypass the model.
PLACEHOLDER_IDS = range(4, 20)
# Corpus tags, which a recipe may prepend to a corpus's sources, for example to mark synthetic data.
TAG_IDS = range(20, 28)
RESERVED_ID_COUNT = TAG_IDS.stop
