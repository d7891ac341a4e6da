"""Omissions and changed names, with a fake model whose attention and confidence are known."""

from types import SimpleNamespace

import numpy as np
import pytest

from nmt.search.beam_search import Hypothesis
from nmt.tasks.translation.attention_checks import AttentionVerifier
from nmt.tasks.translation.pipeline import TranslationPipeline
from nmt.tasks.translation.search import DecodingOptions
from nmt.text.names import find_name_candidates
from nmt.text.postprocessor import Postprocessor
from nmt.text.preprocessor import Preprocessor
from nmt.text.tokenizer import Tokenizer
from tests.helpers.fake_translation import FakeSearcher

CORPUS = ["A man sees the brown mark and a dog runs.", "The Asian girl sings a song in the park."]
TOKENIZER = Tokenizer.train(CORPUS * 20)


class AttendingSearcher(FakeSearcher):
    """Attends evenly to the first `attended_count` source tokens."""

    def __init__(self, replies, log_prob=-1.0, attended_count=None):
        super().__init__(replies.__getitem__, TOKENIZER)
        self.log_prob, self.attended_count = log_prob, attended_count

    def search(self, inputs, options, needs_attention=None):
        return [self.attend(i, self.search_one(i)[0].tokens, needs_attention) for i in inputs]

    def attend(self, model_input, tokens, needs_attention):
        if not needs_attention(model_input, len(tokens)):
            return [Hypothesis(tokens, 0.0)]
        attention = np.zeros((len(tokens), len(model_input.token_ids)), np.float32)
        attention[:, : self.attended_count] = 1
        log_probs = np.full(len(tokens), self.log_prob, np.float32)
        return [Hypothesis(tokens, 0.0, None, log_probs, attention)]


def translate(line, searcher):
    preprocessor = Preprocessor(TOKENIZER, ("en", "de"), 60)
    verifier = AttentionVerifier(
        SimpleNamespace(source_tokenizer=TOKENIZER, preprocessor=preprocessor, length_ratio=1.0)
    )
    pipeline = TranslationPipeline(preprocessor, Postprocessor(TOKENIZER, "de"), searcher, verifier)
    (result,) = pipeline.translate_lines([line], DecodingOptions(1, 1.0))
    return result.candidates[0].text, result.notes


@pytest.mark.parametrize("name", ["Mark Brown", "Brown", "UN", "U.K."])
def test_name_that_the_model_changes_is_masked(name):
    replies = {
        f"A man sees {name} in the park": "A man sees Braun",
        "A man sees #0 in the park": "Er sieht #0",
    }
    assert translate(f"A man sees {name} in the park", AttendingSearcher(replies)) == (
        f"Er sieht {name}",
        (),
    )


@pytest.mark.parametrize(
    ("name", "log_prob"), [("Asian", -3.0), ("Mark Brown", -0.1), ("Scottish", -1.0)]
)
def test_frequent_or_confidently_translated_word_is_not_masked(name, log_prob):
    line = f"A man sees {name} in the park"
    assert translate(line, AttendingSearcher({line: "Er sieht es"}, log_prob))[0] == "Er sieht es"


def test_name_after_an_honorific_is_masked_whatever_the_confidence():
    replies = {
        "A man sees Mr. Brown": "Er sieht Herrn Braun",
        "A man sees Mr. #0": "Er sieht Herrn #0",
    }
    searcher = AttendingSearcher(replies, log_prob=-0.01)
    assert translate("A man sees Mr. Brown", searcher)[0] == "Er sieht Herrn Brown"


def test_omitted_clause_is_split_off_and_its_conjunction_kept():
    line = "A man sees the brown mark and the girl sings a song in the park."
    replies = {
        line: "A man sees the mark.",
        "A man sees the brown mark": "A man sees the mark.",
        "The girl sings a song in the park.": "The girl sings in the park.",
    }
    expected = "A man sees the mark und the girl sings in the park."
    assert translate(line, AttendingSearcher(replies, attended_count=6)) == (expected, ())


def test_omission_without_a_clause_boundary_is_reported():
    line = "A man sees the dog yodelling quizzically near quixotic jazz"
    reply = "A man sees the dog in the park a song " * 2 + "a song"
    _, (note,) = translate(line, AttendingSearcher({line: reply}, attended_count=5))
    assert note == "the translation may omit 'yodelling quizzically near quixotic'"


def test_cherokee_words_are_not_names_although_unicode_makes_them_uppercase():
    line = "ᎩᏟ ᎠᏟᏱ, ᎠᏍᎦᏯ."
    preprocessor = Preprocessor(TOKENIZER, ("chr", "en"), 60, line)
    (segment,) = preprocessor.segment(preprocessor.normalize(line)).segments
    assert list(find_name_candidates(segment, preprocessor.truecaser, "chr")) == []


def test_retry_that_invents_text_is_rejected_and_the_lost_marks_are_reported():
    replies = {'A "dog" runs.': "A dog.", "A#0 dog#1 runs.": "A dog runs. " * 9 + "A#0 dog#1."}
    text, (note,) = translate('A "dog" runs.', AttendingSearcher(replies))
    assert (text, "quotation marks" in note) == ("A dog.", True)
