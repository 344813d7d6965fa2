"""A job's settings on the terminal."""

import sys

from ghostlab.frontend import printable
from ghostlab.jobs.creating import request_to_export
from ghostlab_cli.progress import wants_colour
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.yaml_writer import yaml_text


def show_settings(settings: JsonObject) -> None:
    text = yaml_text(_without_blanks(settings)).rstrip()
    if not wants_colour(sys.stdout.isatty()):
        say(text)
        return
    from rich.console import Console
    from rich.syntax import Syntax

    coloured = Syntax("", "yaml", theme="ansi_dark").highlight(printable(text))
    Console(force_terminal=True).print(coloured, soft_wrap=True, end="")


def ask_to_export(names: list[str]) -> None:
    if names:
        warn(f"warning: {request_to_export(names)}")


def _without_blanks(settings: JsonObject) -> JsonObject:
    tidied = {key: _without_blanks(value) if isinstance(value, dict) else value for key, value in settings.items()}
    return {key: value for key, value in tidied.items() if value not in (None, "", [], {})}
