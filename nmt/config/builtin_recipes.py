"""The built-in recipes."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent.parent


def find_builtin_recipes() -> dict[str, Path]:
    """Return the path of each built-in recipe, by recipe name."""
    # `recipes/` is inside the package when installed, and next to it in a checkout.
    installed_paths = list(_PACKAGE_DIRECTORY.glob("recipes/*.yaml"))
    paths = installed_paths or _PACKAGE_DIRECTORY.parent.glob("recipes/*.yaml")
    return {path.stem: path for path in sorted(paths)}
