"""The `ghostlab` command. It imports only the subcommand that is asked for."""

import atexit
import gc
import importlib
import inspect
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

_TOP_LEVEL_FLAGS = ("-h", "--help", "--version", "--install-completion", "--show-completion")
_HELP_FLAGS = {"help_option_names": ["-h", "--help"], "max_content_width": 120}

TASKS = {
    "Check an MCP server or a skill": "check inspect diff pin replay apps-probe apps-render",
    "Test a server, a skill or an agent as a job": "create lab init discover plan test review config ui",
    "Write personas, scenarios and datasets": (
        "profile generate-personas generate-scenarios generate-dataset review-dataset cohort"
    ),
    "Hold and judge conversations": "run run-dataset eval-skill evaluate critique calibrate audit",
    "Give an agent tasks, and score its work": "exec artifact-run scorer-run benchmark",
    "Read results": "dashboard compare scorecard aggregate history trace",
    "Use a shared lab": "up serve runs watch cancel events",
    "Set up": "login logout doctor db schema",
}
"""The sections of `--help`."""


def summaries() -> dict[str, str]:
    """Each command's name, and the first line of its module."""
    found = {}
    for path in sorted(Path(__file__).with_name("commands").glob("[!_]*.py")):
        with path.open(encoding="utf-8") as module:
            found[path.stem.replace("_", "-")] = module.readline().strip('"\n')
    return found


def load_command(name: str) -> Any:
    module = importlib.import_module(f"ghostlab_cli.commands.{name.replace('-', '_')}")
    holder = typer.Typer(rich_markup_mode=None, add_completion=False)
    if hasattr(module, "app"):
        for subcommand in module.app.registered_commands:
            subcommand.callback = _for_typer(subcommand.callback)
        holder.add_typer(module.app, name=name, help=module.__doc__, no_args_is_help=True)
        return typer.main.get_group(holder).commands[name]
    description = "\n\n".join(filter(None, [module.__doc__, inspect.getdoc(module.command)]))
    holder.command(name, help=description, **getattr(module, "SETTINGS", {}))(_for_typer(module.command))
    command = typer.main.get_command(holder)
    for option in command.params:
        if isinstance(option, TyperOption) and option.multiple and not option.metavar:
            # Each use takes one value, and typer would show `<list[str]>`.
            option.metavar = re.sub(r"list\[(.*)]", r"\1", option.display_type(typer.Context(command)))
    return command


def _for_typer(function: Callable[..., Any]) -> Callable[..., Any]:
    """It blocks, and its signature names every flag."""
    from ghostlab_cli.interrupts import run_until_interrupted
    from ghostlab_cli.options import flags_of

    def run(**flags: Any) -> Any:
        result = function(**flags)
        return run_until_interrupted(result) if inspect.iscoroutine(result) else result

    flags = flags_of(function)
    run.__name__, run.__doc__ = function.__name__, function.__doc__
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    run.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    return run


@contextmanager
def _loaded_for_good() -> Iterator[None]:
    """Modules and classes never become garbage, and looking for some among them takes a twentieth of the start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


class _LazyGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, summary in summaries().items():
            self.add_command(TyperCommand(name, help=summary, short_help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        with _loaded_for_good():
            return name, load_command(name) if name else None, rest

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for task, names in TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(width), self.commands[name].help) for name in names.split()])


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"ghostlab {version('ghostlab-platform')}")
        raise typer.Exit


app = typer.Typer(
    cls=_LazyGroup,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    context_settings=_HELP_FLAGS,
)


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Tells the author of an MCP server, a skill or an agent whether it is ready to ship, and what to fix first.

    Start with: ghostlab check -- COMMAND ARGS
    """


def main() -> None:
    # Documents are many small objects with no cycles. By default, a tenth of all time goes to looking for some.
    gc.set_threshold(50_000, 10, 10)
    atexit.register(gc.freeze)
    args = sys.argv[1:]
    if args and args[0].startswith("-") and args[0] not in _TOP_LEVEL_FLAGS:
        args = ["run", *args]
    encoding = "utf-8" if sys.platform == "win32" else None  # Its pipes would get a code page of 256 characters.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding=encoding, errors="backslashreplace")  # type: ignore[union-attr]
    warnings.showwarning = _show_warning
    try:
        app(args, prog_name="rehearsal" if Path(sys.argv[0]).stem == "rehearsal" else "ghostlab")
    except Exception as error:
        _exit_with(error)


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    """Only slips in the user's input are shown: the warnings of libraries are not theirs to act on."""
    from ghostlab_cli.terminal import warn
    from ghostlab_formats.parsing.validation import InputWarning

    if issubclass(category, InputWarning) or os.environ.get("GHOSTLAB_LOG_LEVEL") == "debug":
        warn(f"warning: {message}")


def _exit_with(error: BaseException) -> NoReturn:
    from ghostlab_cli.terminal import warn
    from ghostlab_formats.errors import GhostlabError

    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, GhostlabError):
        warn(f"error: {error}")
        sys.exit(error.exit_code)
    if isinstance(error, OSError) and error.strerror:
        warn(f"error: {error.filename}: {error.strerror}." if error.filename else f"error: {error.strerror}.")
        sys.exit(2 if error.filename else 1)
    raise error
