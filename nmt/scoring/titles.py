"""The display name of each metric, for tables and plots."""

METRIC_TITLES = {
    "bleu": "BLEU",
    "chrf": "chrF",
    "ter": "TER",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
}
