"""The word for "and" in each language, which joins the parts of a sentence that is split at it.

A model drops a conjunction that starts its input, so the conjunction bypasses the model.
"""

from functools import cache


@cache
def get_conjunction(language: str) -> str:
    """Return the word that CLDR puts between two list items, or "" if it is no separate word."""
    from babel import UnknownLocaleError
    from babel.lists import format_list

    try:
        words = format_list(["0", "1"], locale=language).split()
    except (ValueError, UnknownLocaleError):
        return ""
    return words[1] if len(words) == 3 and words[1].isalpha() else ""
