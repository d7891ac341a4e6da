"""The translation pipeline with a function in place of the model.

In the texts that the function reads and returns, `#n` is placeholder token n.
"""

import re

from nmt.search.beam_search import Hypothesis
from nmt.tasks.translation.pipeline import TranslationPipeline
from nmt.tasks.translation.search import DecodingOptions
from nmt.text.glossary import Glossary
from nmt.text.placeholders.masking import MASK, MASK_ID, encode_masked
from nmt.text.postprocessor import Postprocessor
from nmt.text.preprocessor import Preprocessor
from nmt.text.special_tokens import PLACEHOLDER_IDS
from nmt.text.tokenizer import Tokenizer

WORDS = ["a", "man", "dog", "sees", "the", "red", "hat", "ein", "Hund", "sieht", "Mann", "and"]
TOKENIZER = Tokenizer.train([" ".join(WORDS) + ". A The é", "你好，世界。我是猫！こんにちは"] * 20)


def encode_line(line, preprocessor):
    segments = preprocessor.segment(preprocessor.normalize(line)).segments
    groups = preprocessor.encode([preprocessor.mask(segment) for segment in segments])
    return [model_input for group in groups for model_input in group if model_input.token_ids]


class FakeSearcher:
    def __init__(self, model, tokenizer):
        self.model, self.tokenizer, self.sources = model, tokenizer, []

    def search(self, inputs, options, needs_attention=None):
        return [self.search_one(i) if i.token_ids else [] for i in inputs]

    def search_one(self, model_input):
        ids = model_input.token_ids
        (text,) = self.tokenizer.decode([[MASK_ID if i in PLACEHOLDER_IDS else i for i in ids]])
        for index in range(len(model_input.predecessor_masks)):
            text = text.replace(MASK, f"#{index}", 1)
        self.sources.append(text)
        if self.model is None:
            return [Hypothesis(ids, 0.0)]
        beam = self.model(text)
        beam = [beam] if isinstance(beam, str) else beam
        return [Hypothesis(self.encode(text), -float(rank)) for rank, text in enumerate(beam)]

    def encode(self, text):
        masked = " " * text.startswith("#") + re.sub(r"#\d", MASK, text)
        ids = [PLACEHOLDER_IDS[int(index)] for index in re.findall(r"#(\d)", text)]
        return encode_masked(self.tokenizer, masked, ids)


def run_pipeline(
    line,
    model=None,
    *,
    languages=("en", "de"),
    tokenizer=TOKENIZER,
    max_token_count=60,
    glossary=None,
    n_best=1,
    searcher=None,
    **corpus,
):
    """Return the result for `line`, and the texts that `model` read. The default model copies."""
    searcher = searcher or FakeSearcher(model, tokenizer)
    preprocessor = Preprocessor(tokenizer, languages, max_token_count, **corpus)
    pipeline = TranslationPipeline(preprocessor, Postprocessor(tokenizer, languages[1]), searcher)
    options = DecodingOptions(beam_size=5, length_penalty=1.0, n_best=n_best)
    (result,) = pipeline.translate_lines([line], options, glossary and Glossary(glossary))
    return result, searcher.sources


def translate(line, model=None, **options):
    return run_pipeline(line, model, **options)[0].candidates[0].text


def get_model_sources(line, **options):
    return run_pipeline(line, **options)[1]


def reply_in_order(*replies):
    """Return a model that gives the next of `replies` for each source."""
    remaining = iter(replies)
    return lambda source: next(remaining)
