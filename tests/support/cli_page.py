"""Writes docs/reference/cli.md from the commands: `make docs`."""

import re
from collections import Counter
from pathlib import Path

from typer import Context
from typer.core import TyperGroup

from ghostlab_cli.main import load_command, summaries
from ghostlab_formats.text import markdown

PAGE = Path(__file__).parents[2] / "docs/reference/cli.md"
SHARED_BY = 5

INTRODUCTION = """\
# Commands

<!-- Written by `make docs` from libs/cli/ghostlab_cli/commands/. -->

`ghostlab COMMAND --help` prints the same. `rehearsal` is another name for `ghostlab`, and flags with no command go to
`run`. [Exit codes](../guides/ci.md#exit-codes) are common to all."""


def cli_page():
    commands = dict(_leaves({name: load_command(name) for name in summaries()}))
    flags = {name: _flags(command) for name, command in commands.items()}
    uses = Counter(flag for own in flags.values() for flag in own)
    shared = _shared(uses)
    index = [(f"[`{name}`](#{name.replace(' ', '-')})", each.help.split("\n")[0]) for name, each in commands.items()]
    blocks = [INTRODUCTION, _table(("Command", "Does"), index), "## Shared flags", _flag_table(sorted(shared))]
    for name, command in commands.items():
        common = ", ".join(f"`{usage.split()[0]}`" for usage, about in flags[name] if (usage, about) in shared)
        blocks += [
            f"## {name}",
            command.help.strip(),
            _flag_table(flag for flag in flags[name] if flag not in shared),
            common and f"[Shared flags](#shared-flags): {common}.",
        ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _leaves(commands):
    for name, command in commands.items():
        if isinstance(command, TyperGroup):
            yield from ((f"{name} {verb}", each) for verb, each in command.commands.items())
        else:
            yield name, command


def _flags(command):
    records = filter(None, (parameter.get_help_record(Context(command)) for parameter in command.params))
    return [(usage, re.sub(r"\s+", " ", about)) for usage, about in records]


def _shared(uses):
    """Of the flags with one name, only the commonest: the others are explained where they are used."""
    by_name = {}
    for (usage, about), count in uses.most_common():
        if count >= SHARED_BY:
            by_name.setdefault(usage.split()[0], (usage, about))
    return set(by_name.values())


def _flag_table(flags):
    return _table(("Flag", "Meaning"), [(f"`{usage}`", about.replace("<", "&lt;")) for usage, about in flags])


def _table(header, rows):
    return markdown.table(header, [list(map(markdown.Markup, row)) for row in rows])


if __name__ == "__main__":
    PAGE.write_text(cli_page(), encoding="utf-8")
