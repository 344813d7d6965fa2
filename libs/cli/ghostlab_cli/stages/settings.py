"""A job's settings on the terminal."""

import sys

from ghostlab._jobs.access import credentials_in_clear
from ghostlab._jobs.job import Job
from ghostlab_cli.progress import wants_colour
from ghostlab_cli.terminal import printable, say, warn
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.reader import yaml_text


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


def request_to_export(names: list[str]) -> str:
    return f"Values that may be secret were not saved. Before you run this again, export them as {', '.join(names)}."


def credential_warnings(job: Job) -> list[str]:
    advice = "Write ${NAME} there, and set NAME in your environment."
    return [f"{job.path} holds {name} in clear. {advice}" for name in credentials_in_clear(job)]


def _without_blanks(settings: JsonObject) -> JsonObject:
    tidied = {key: _without_blanks(value) if isinstance(value, dict) else value for key, value in settings.items()}
    return {key: value for key, value in tidied.items() if value not in (None, "", [], {})}
