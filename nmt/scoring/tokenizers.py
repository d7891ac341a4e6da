"""Selects the sacreBLEU tokenizer from the target language or the script of the references."""

from collections.abc import Iterable

import regex

from nmt.errors import UsageError

DEFAULT_TOKENIZER = "13a"
# sacreBLEU's other tokenizers are excluded because they download a model.
TOKENIZERS = (DEFAULT_TOKENIZER, "intl", "zh", "ja-mecab", "ko-mecab", "char", "none")
TOKENIZER_EXTRAS = {"ja-mecab": "ja", "ko-mecab": "ko"}

_LANGUAGES_BY_TOKENIZER = {
    "zh": "zh zho chi cmn yue wuu lzh chinese mandarin cantonese",
    "ja-mecab": "ja jpn japanese",
    "ko-mecab": "ko kor korean",
    # Written without spaces, and sacreBLEU has no word segmenter for them.
    "char": "th tha thai lo lao km khm khmer my mya bur burmese bo bod tib tibetan dz dzo",
}
_HAN = regex.compile(r"\p{Han}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_HANGUL = regex.compile(r"\p{Hangul}")
_UNSPACED = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]")
_SPACED_WORD = regex.compile(
    rf"(?V1)[[\p{{L}}\p{{M}}]--{_HAN.pattern}--{_KANA.pattern}--{_HANGUL.pattern}"
    rf"--{_UNSPACED.pattern}]+"
)


def choose_tokenizer(
    references: Iterable[str], lang: str | None, requested: str | None = None
) -> tuple[str, str | None]:
    """Return the tokenizer's name, and a warning if it is inferred or conflicts with the script.

    The order of precedence is `requested`, `lang`, then the script of `references`.
    """
    if requested and requested not in TOKENIZERS:
        raise UsageError(
            f"Unknown BLEU tokenizer '{requested}'. Choose from {', '.join(TOKENIZERS)}."
        )
    script_tokenizer = _choose_by_script("\n".join(references))
    tokenizer = requested or _choose_by_language(lang or "")
    if tokenizer is None:
        warning = (
            f"BLEU uses the '{script_tokenizer}' tokenizer, inferred from the references' script."
        )
        return script_tokenizer, None if script_tokenizer == DEFAULT_TOKENIZER else warning
    if (
        tokenizer == script_tokenizer
        or requested in ("char", "none")
        or (requested, script_tokenizer) == ("intl", DEFAULT_TOKENIZER)
    ):
        return tokenizer, None
    return tokenizer, (
        f"BLEU uses the '{tokenizer}' tokenizer, but the references' script requires "
        f"'{script_tokenizer}'. Specify their language, or omit both language and tokenizer."
    )


def _choose_by_language(lang: str) -> str | None:
    code, *subtags = regex.split(r"[-_.\s]", lang.strip().lower())
    if "latn" in subtags:
        return None
    return next(
        (name for name, codes in _LANGUAGES_BY_TOKENIZER.items() if code in codes.split()), None
    )


def _choose_by_script(text: str) -> str:
    """Compare character counts with the word count, so names in another script have no effect."""
    han_count, kana_count, hangul_count, unspaced_count, word_count = (
        len(script.findall(text)) for script in (_HAN, _KANA, _HANGUL, _UNSPACED, _SPACED_WORD)
    )
    cjk_count = han_count + kana_count + hangul_count
    if max(cjk_count, unspaced_count) <= word_count:
        return DEFAULT_TOKENIZER
    if unspaced_count > cjk_count:
        return "char"
    if hangul_count > max(kana_count, han_count / 2):
        return "ko-mecab"
    return "ja-mecab" if kana_count > han_count / 10 else "zh"
