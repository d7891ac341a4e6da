"""`nmt recipes`: list the built-in recipes, or print one."""

import json
from typing import Annotated

from typer import Argument, Option

from nmt.commands.common.console import write_stdout
from nmt.config.builtin_recipes import find_builtin_recipes
from nmt.errors import UsageError

NameArgument = Annotated[
    str | None, Argument(metavar="NAME", help="Print this recipe, as a template for your own.")
]
ReferenceOption = Annotated[
    bool, Option("--reference", help="Print the reference of all recipe keys, as Markdown.")
]
SchemaOption = Annotated[bool, Option("--schema", help="Print a JSON Schema, for editors.")]


def run_recipes(
    name: NameArgument = None,
    print_reference: ReferenceOption = False,
    print_schema: SchemaOption = False,
) -> None:
    """List the built-in recipes, which `nmt train` accepts by name.

    Their corpora are read from $NMT_DATA (default ./data), and downloaded if missing.

    \b
    Examples:
      nmt recipes
      nmt recipes multi30k-en-de > mine.yaml
      nmt recipes --schema > recipe.schema.json
    """
    if print_reference or print_schema:
        from nmt.config.json_schema import build_json_schema
        from nmt.config.reference import render_reference

        if print_schema:
            write_stdout(json.dumps(build_json_schema(), indent=2))
        else:
            write_stdout(render_reference(), end="")
        return
    texts = {key: path.read_text(encoding="utf-8") for key, path in find_builtin_recipes().items()}
    if name is None:
        width = max(map(len, texts))
        for key, text in texts.items():
            write_stdout(f"{key:{width}}  {text.splitlines()[0].removeprefix('# ')}")
    elif name in texts:
        write_stdout(texts[name], end="")
    else:
        raise UsageError(
            f"No built-in recipe is named {name}. Available recipes: {', '.join(texts)}."
        )
