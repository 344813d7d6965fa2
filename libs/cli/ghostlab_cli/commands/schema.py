"""Print the JSON Schema of a kind of file, for editors."""

from typing import Annotated

import typer

from ghostlab_cli.terminal import say, say_json
from ghostlab_formats.document import json_text
from ghostlab_formats.parsing.editor_schemas import FILE_KINDS, editor_schema


def command(
    name: Annotated[str | None, typer.Argument(help=f"One of: {', '.join(FILE_KINDS)}.")] = None,
) -> None:
    """With no name, list the names."""
    if name is None:
        say("\n".join(FILE_KINDS))
    else:
        say_json(json_text(editor_schema(name)))
