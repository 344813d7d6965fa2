"""Options that several commands share."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import typer

from ghostlab_formats.agents import models
from ghostlab_formats.errors import UsageError
from ghostlab_formats.security import sandbox

LONGEST_TIMEOUT = 86_400
MOST_IN_FLIGHT = 1000


def positive_seconds(seconds: float | None) -> float | None:
    if seconds is not None and not (math.isfinite(seconds) and 0 < seconds <= LONGEST_TIMEOUT):
        raise typer.BadParameter(f"give a number of seconds above 0 and up to {LONGEST_TIMEOUT}.")
    return seconds


def refuse_when_detached(detach: bool, flags: Mapping[str, object]) -> None:
    """For flags that act on this machine once the run has ended."""
    if detach and (given := [flag for flag, value in flags.items() if value]):
        raise UsageError(f"{given[0]} needs the end of the run, and --detach does not wait for it. Leave out one.")


SpecOption = Annotated[Path | None, typer.Option("--spec", help="The spec file. It beats --job.")]
JobOption = Annotated[
    str | None, typer.Option("--job", help="A job's name or folder. By default ./job.yaml, else ./ghostlab.yaml.")
]
TargetOption = Annotated[Path, typer.Option("--target", help="A target file, or an MCP client's configuration.")]
ServerOption = Annotated[str | None, typer.Option("--server", help="Which of the file's servers, if it has several.")]
HeaderOption = Annotated[
    list[str] | None, typer.Option("--header", help="'Name: value', sent to a server that has a URL. Repeatable.")
]
TransportOption = Annotated[
    Literal["stdio", "streamable-http", "http", "sse"] | None,
    typer.Option("--transport", help="By default sse for a URL that ends in /sse, and streamable-http for others."),
]
SandboxOption = Annotated[
    sandbox.Backend | None,
    typer.Option("--sandbox", help="Where programs run. `auto` isolates them, and `local` does not."),
]
TimeoutOption = Annotated[
    float | None,
    typer.Option("--timeout", callback=positive_seconds, help="Seconds that the server has for each request (30)."),
]
StartupTimeoutOption = Annotated[
    float | None,
    typer.Option(
        "--startup-timeout",
        callback=positive_seconds,
        help="Seconds that a server has to start (30, or the limit for a request if that is longer).",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON. Progress goes to stderr.")]
SkipSetupOption = Annotated[
    bool, typer.Option("--skip-setup", help="Run none of the spec's setup commands, probes, resets or teardown.")
]

ApproveMutationsOption = Annotated[
    bool, typer.Option("--approve-mutations", help="On a live target, call tools that declare destructiveHint: false.")
]
ApproveDestructiveOption = Annotated[
    bool, typer.Option("--approve-destructive", help="On a live target, call every tool.")
]
AllowToolOption = Annotated[
    list[str] | None,
    typer.Option("--allow-tool", metavar="GLOB", help="On a live target, call the tools of this name. Repeatable."),
]
WaiveOption = Annotated[
    list[str] | None,
    typer.Option("--waive", metavar="GLOB", help="The tools of this name need not work for `ready`. Repeatable."),
]
SuiteOption = Annotated[list[str] | None, typer.Option("--suite", help="Run only this suite. Repeatable.")]
CaseOption = Annotated[list[str] | None, typer.Option("--case", help="Run only this case. Repeatable.")]
ProfileOption = Annotated[
    Literal["smoke", "nightly", "release"] | None,
    typer.Option(
        "--profile",
        help="smoke: the smoke, edge and regression suites. nightly: all suites, explored deeper. "
        "release: nightly three times, and strict. Other flags beat it.",
    ),
]
SeedOption = Annotated[int, typer.Option("--seed", help="The same seed explores the same inputs.")]
RepeatOption = Annotated[
    int | None, typer.Option("--repeat", min=1, max=100, help="Run each case this often, to tell flaky from broken.")
]
ConcurrencyOption = Annotated[
    int | None, typer.Option("--concurrency", min=1, max=MOST_IN_FLIGHT, help="Conversations in flight at once.")
]

LlmBackendOption = Annotated[
    models.Backend | None,
    typer.Option("--llm-backend", help="The API or agent CLI that serves the model."),
]
ModelOption = Annotated[str | None, typer.Option("--model", help="The model: NAME, openai:NAME or anthropic:NAME.")]
CodexBinOption = Annotated[str | None, typer.Option("--codex-bin", help="The Codex program, if it is not on PATH.")]
MaxCostOption = Annotated[float | None, typer.Option("--max-cost", help="Stop cleanly at this many US dollars.")]
MaxTokensOption = Annotated[int | None, typer.Option("--max-tokens", help="Stop cleanly at this many tokens.")]
PersonasOption = Annotated[int | None, typer.Option("--personas", min=1, max=50, help="Personas to generate (2).")]
ScenariosOption = Annotated[
    int | None, typer.Option("--scenarios-per-persona", min=1, max=50, help="Scenarios to generate for each (2).")
]
