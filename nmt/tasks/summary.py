"""The task-specific rows of `nmt info`. This module must not import torch."""

from typing import Any

JsonObject = dict[str, Any]


def summarize_translator(recipe: JsonObject, corpus: JsonObject) -> dict[str, str]:
    """Return the rows for a translation `recipe` and its `corpus` statistics, by label."""
    model = recipe["model"]
    attention = [model["attention"], model["score"], model["score"] and model["window"]]
    return {
        "Languages": f"{recipe['source_lang']} to {recipe['target_lang']}",
        "Data": f"{corpus['pairs']:,} pairs, {corpus['target_tokens']:,} target tokens",
        "Model": _format_sizes(model),
        "Attention": ", ".join(filter(None, attention)),
    }


def summarize_captioner(recipe: JsonObject, corpus: JsonObject) -> dict[str, str]:
    """Return the rows for a captioning `recipe` and its `corpus` statistics, by label."""
    model = recipe["model"]
    return {
        "Data": f"{corpus['photographs']:,} images, {corpus['captions']:,} captions",
        "Backbone": model["backbone"],
        "Model": _format_sizes({"layers": 1, "cell": "lstm"} | model),
        "Attention": model["attention"],
    }


def summarize_classifier(recipe: JsonObject, corpus: JsonObject) -> dict[str, str]:
    """Return the rows for a classification `recipe` and its `corpus` statistics, by label."""
    model = recipe["model"]
    return {
        "Labels": ", ".join(corpus["labels"]),
        "Data": f"{corpus['texts']:,} texts, {corpus['tokens']:,} tokens",
        "Model": _format_sizes(model),
        "Pooling": model["pooling"] + ", after self-attention" * model["self_attention"],
    }


def _format_sizes(model: JsonObject) -> str:
    cells = f"{model['layers']} x {model['hidden_size']} {model['cell'].upper()}"
    return f"{cells}, embeddings of {model['embedding_size']}"
