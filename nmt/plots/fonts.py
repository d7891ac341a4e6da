"""Finds system fonts that cover a text, so that labels have no missing glyphs."""

from contextlib import suppress

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from nmt.errors import NmtError
from nmt.text.scripts import is_cjk

_DEFAULT_FAMILY = "DejaVu Sans"  # bundled with matplotlib


def find_font_families(text: str, *, require_coverage: bool = True) -> list[str]:
    """Return the font families that cover `text`, in matplotlib's fallback order.

    With `require_coverage`, a character that no installed font contains raises `NmtError`.
    """
    families = [_DEFAULT_FAMILY]
    printable = {character for character in text if character.isprintable()}
    missing = printable - _find_covered_characters(
        printable, font_manager.findfont(_DEFAULT_FAMILY)
    )
    # Rescan, because matplotlib's font cache omits fonts installed after it was built.
    paths = font_manager.findSystemFonts() if missing else []
    for path in sorted(paths, key=lambda path: ("Sans" not in path, "Regular" not in path, path)):
        with suppress(OSError, RuntimeError):  # a corrupt or bitmap-only font
            if missing and (covered := _find_covered_characters(missing, path)):
                font_manager.fontManager.addfont(path)
                families.append(FT2Font(path).family_name)
                missing -= covered
    if missing and require_coverage:
        package = "fonts-noto-cjk" if any(map(is_cjk, missing)) else "fonts-noto-core"
        raise NmtError(
            f"No installed font has glyphs for {''.join(sorted(missing))[:20]}. Install one "
            f"(on Debian and Ubuntu: apt install {package})."
        )
    return families


def _find_covered_characters(characters: set[str], path: str) -> set[str]:
    font = FT2Font(path)
    # The Last Resort font maps every code point to a placeholder glyph.
    if not font.scalable or "Last Resort" in font.family_name:
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}
