"""BLEU for captions."""

import numpy as np
import pytest

from nmt.scoring.captions import CaptionScorer


def test_bleu_ignores_case_and_punctuation_with_variable_reference_counts():
    scorer = CaptionScorer([["A dog runs on the grass .", "Nothing"], ["Two cats , asleep ."]])
    bleu, brevity_penalty, _ = scorer.score(["a dog runs on sand!", "Two cats asleep."])
    assert brevity_penalty == pytest.approx(np.exp(1 - 9 / 8))
    precisions = [7 / 8, 5 / 6, 3 / 4, 1 / 2]
    means = [np.prod(precisions[:n]) ** (1 / n) for n in (1, 2, 3, 4)]
    assert bleu == pytest.approx([100 * brevity_penalty * mean for mean in means])
    assert CaptionScorer([["一只狗在跑。"]]).score(["一只猫在跑"]).bleu[0] == pytest.approx(80)
