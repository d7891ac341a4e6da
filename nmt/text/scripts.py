"""Character classes that determine spacing between words and sentences."""


def is_cjk(character: str) -> bool:
    """Return whether `character` is Han, kana or CJK punctuation, which take no spaces at all."""
    return (
        "\u2e80" <= character <= "\u312f"
        or "\u31f0" <= character <= "\u9fff"
        or "\uf900" <= character <= "\ufaff"
        or "\uff00" <= character <= "\uff9f"
        or "\U00020000" <= character <= "\U0003ffff"
    )


def is_unspaced(character: str) -> bool:
    """Return whether the script of `character` has no spaces between words: CJK, Thai, Lao,
    Tibetan, Burmese or Khmer."""
    return (
        "\u0e00" <= character <= "\u109f" or "\u1780" <= character <= "\u17ff" or is_cjk(character)
    )


def is_spaced_letter(character: str) -> bool:
    """Return whether `character` is a letter or digit of a script with spaces between words."""
    return character.isalnum() and not is_unspaced(character)
