"""sacreBLEU's metrics, with input validation and warnings about non-comparable scores."""

from nmt.scoring.scorer import Scorer, Scores, score

__all__ = ["Scorer", "Scores", "score"]
