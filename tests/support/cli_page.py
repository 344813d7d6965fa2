"""Writes docs/reference/cli.md from the commands: `make docs`."""

from collections import Counter
from pathlib import Path

from typer.core import TyperGroup

from ghostlab_cli.main import load_command, summaries

PAGE = Path(__file__).parents[2] / "docs/reference/cli.md"
SHARED_BY = 5

INTRODUCTION = """\
# Commands

<!-- Written by `make docs` from libs/cli/ghostlab_cli/commands/. -->

This page lists every command and flag. `ghostlab COMMAND --help` explains each flag, with its default. All commands
have the same [exit codes](../guides/ci.md#exit-codes).

`rehearsal` is another name for `ghostlab`, and flags with no command go to `run`. `ghostlab --install-completion` adds
shell completion."""


def cli_page():
    commands = dict(_leaves({name: load_command(name) for name in summaries()}))
    uses = Counter((_name(each), each.help) for command in commands.values() for each in _parameters(command))
    # Reversed, so that where one name has several meanings the commonest stays.
    shared = {name: about for (name, about), count in reversed(uses.most_common()) if count >= SHARED_BY}
    blocks = [INTRODUCTION, "## Common flags", "\n".join(f"- `{name}`: {shared[name]}" for name in sorted(shared))]
    for name, command in commands.items():
        names = ", ".join(f"`{_name(each)}`" for each in _parameters(command))
        blocks += [f"## {name}", command.help.strip(), names]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _leaves(commands):
    for name, command in commands.items():
        if isinstance(command, TyperGroup):
            yield from ((f"{name} {verb}", each) for verb, each in command.commands.items())
        else:
            yield name, command


def _parameters(command):
    return [parameter for parameter in command.params if not parameter.hidden]


def _name(parameter):
    if parameter.param_type_name == "argument":
        return parameter.metavar or parameter.name.upper()
    return "/".join(parameter.opts + parameter.secondary_opts)


if __name__ == "__main__":
    PAGE.write_text(cli_page(), encoding="utf-8")
