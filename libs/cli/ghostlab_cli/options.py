"""Options that several commands share."""

import math
from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_type_hints

import typer

from ghostlab.options import LONGEST_TIMEOUT, MOST_GENERATED, MOST_IN_FLIGHT, MOST_REPEATS, RunProfile
from ghostlab_formats.agents import models
from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.sandbox_backends import SandboxBackend


def positive_seconds(seconds: float | None) -> float | None:
    if seconds is not None and not (math.isfinite(seconds) and 0 < seconds <= LONGEST_TIMEOUT):
        raise typer.BadParameter(f"give a number of seconds above 0 and up to {LONGEST_TIMEOUT}.")
    return seconds


def first_given(flags: Mapping[str, object], names: str) -> str | None:
    return next((f"--{name.replace('_', '-')}" for name in names.split() if flags.get(name)), None)


def refuse_when_detached(detach: bool, flags: Mapping[str, object], names: str) -> None:
    """For flags that act on this machine once the run has ended."""
    if detach and (flag := first_given(flags, names)):
        raise UsageError(f"{flag} needs the end of the run, and --detach does not wait for it. Leave out one.")


SpecOption = Annotated[Path | None, typer.Option("--spec", help="The spec file. It overrides --job.")]
JobOption = Annotated[
    str | None, typer.Option("--job", help="A job's name or folder. By default ./job.yaml, else ./ghostlab.yaml.")
]
TARGET_HELP = "An MCP client's configuration, a server.json, a .mcpb bundle or its manifest, or a target file."
TargetOption = Annotated[Path, typer.Option("--target", help=TARGET_HELP)]
OptionalTargetOption = Annotated[Path | None, typer.Option("--target", help=TARGET_HELP)]
ServerUrlArgument = Annotated[
    str | None, typer.Argument(help="The server. By default, that of the job in this folder.", show_default=False)
]
ServerOption = Annotated[str | None, typer.Option("--server", help="Which of the file's servers, if it has several.")]
HeaderOption = Annotated[
    list[str] | None, typer.Option("--header", help="'Name: value', sent to a server that has a URL. Repeatable.")
]
InputOption = Annotated[
    list[str] | None,
    typer.Option("--input", metavar="NAME=VALUE", help="A value that a server.json or a bundle asks for. Repeatable."),
]
TransportOption = Annotated[
    Literal["stdio", "streamable-http", "http", "sse"] | None,
    typer.Option("--transport", help="By default sse for a URL that ends in /sse, and streamable-http for others."),
]
SandboxOption = Annotated[
    SandboxBackend | None,
    typer.Option("--sandbox", help="Where programs run. `auto` isolates them, and `local` does not."),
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
RepeatOption = Annotated[
    int | None,
    typer.Option("--repeat", min=1, max=MOST_REPEATS, help="Run each case this often, to tell flaky from broken."),
]
ConcurrencyOption = Annotated[
    int | None, typer.Option("--concurrency", min=1, max=MOST_IN_FLIGHT, help="Conversations in flight at once.")
]

LlmBackendOption = Annotated[
    models.ModelBackend | None,
    typer.Option("--llm-backend", help="The API or agent CLI that serves the model."),
]
ModelOption = Annotated[str | None, typer.Option("--model", help="The model: NAME, openai:NAME or anthropic:NAME.")]
CodexBinOption = Annotated[str | None, typer.Option("--codex-bin", help="The Codex program, if it is not on PATH.")]
PersonasOption = Annotated[
    int | None, typer.Option("--personas", min=1, max=MOST_GENERATED, help="Personas to generate (2).")
]
ScenariosOption = Annotated[
    int | None,
    typer.Option("--scenarios-per-persona", min=1, max=MOST_GENERATED, help="Scenarios to generate for each (2)."),
]
GatewayOption = Annotated[
    str | None,
    typer.Option(
        "--gateway", metavar="HOST:PORT", envvar="GHOSTLAB_GATEWAY", help="A running lab. Its token: GHOSTLAB_TOKEN."
    ),
]
DetachOption = Annotated[bool, typer.Option("--detach", help="Print the run's id and leave it running on the gateway.")]
DbOption = Annotated[str | None, typer.Option("--db", help="The history database: a SQLite file or a PostgreSQL URL.")]
RunOption = Annotated[Path, typer.Option("--run", help="A conversation's folder, which holds its events.jsonl.")]
JudgesJobOption = Annotated[str | None, typer.Option("--job", help="Use the judge and the prompts of this job.")]
ProfileFileOption = Annotated[Path, typer.Option("--profile", help="The capabilities.json of `ghostlab profile`.")]
CountOption = Annotated[int, typer.Option("--n", min=1, max=MOST_GENERATED, help="How many to write.")]
OutputOption = Annotated[Path, typer.Option("--output-dir", file_okay=False, help="Where the files go.")]
PrefixOption = Annotated[str, typer.Option("--prefix", help="Put this before each id and file name.")]
RunsFolderOption = Annotated[Path, typer.Option("--output-dir", file_okay=False, help="Where the run's folder goes.")]
ProviderOption = Annotated[list[str] | None, typer.Option("--provider", help="An OpenShell provider. Repeatable.")]
StrictOption = Annotated[bool, typer.Option("--strict", help="Exit 1 unless every verdict is `pass`.")]


SHARED = {
    "target": OptionalTargetOption,
    "server": ServerOption,
    "input": InputOption,
    "skill": Annotated[Path | None, typer.Option("--skill", help="A SKILL.md or its folder, in place of --target.")],
    "agent": Annotated[Path | None, typer.Option("--agent", help="An agent file, in place of --target.")],
    "job": Annotated[
        str | None,
        typer.Option(
            "--job", help="Use this job's folder, sandbox, setup and prompts, and with no target its own parts."
        ),
    ],
    "aut_runner": Annotated[Path | None, typer.Option("--aut-runner", help="The runner of the agent under test.")],
    "user_runner": Annotated[Path | None, typer.Option("--user-runner", help="The runner of the emulated user.")],
    "user_model": Annotated[str | None, typer.Option("--user-model", help="A model to play the user, with no runner.")],
    "task": Annotated[
        Path | None, typer.Option("--task", help="A task's folder: its self-report, verifier and signals apply.")
    ],
    "profile": Annotated[
        RunProfile | None,
        typer.Option(
            "--profile",
            help="smoke: the smoke, edge and regression suites. nightly: all suites, explored deeper. "
            "release: nightly three times, and strict. Other flags override it.",
        ),
    ],
    "suite": Annotated[list[str] | None, typer.Option("--suite", help="Run only this suite. Repeatable.")],
    "case": Annotated[list[str] | None, typer.Option("--case", help="Run only this case. Repeatable.")],
    "repeat": RepeatOption,
    "seed": Annotated[int, typer.Option("--seed", help="The same seed explores the same inputs.")],
    "approve_mutations": ApproveMutationsOption,
    "approve_destructive": ApproveDestructiveOption,
    "allow_tool": AllowToolOption,
    "waive": Annotated[
        list[str] | None,
        typer.Option("--waive", metavar="GLOB", help="The tools of this name need not work for `ready`. Repeatable."),
    ],
    "skip_setup": Annotated[
        bool, typer.Option("--skip-setup", help="Run none of the spec's setup commands, probes, resets or teardown.")
    ],
    "upstream_openapi": Annotated[
        Path | None, typer.Option("--upstream-openapi", help="Answer the server's web requests from this OpenAPI file.")
    ],
    "upstream_stubs": Annotated[
        Path | None, typer.Option("--upstream-stubs", help="Answer the server's web requests from this file of stubs.")
    ],
    "upstream_recording": Annotated[
        Path | None, typer.Option("--upstream-recording", help="Answer the server's web requests from this HAR file.")
    ],
    "record": Annotated[
        Path | None,
        typer.Option(
            "--record", dir_okay=False, help="Use the server's real API, as a live target, and write a HAR file."
        ),
    ],
    "oauth_client_id": Annotated[
        str | None,
        typer.Option(
            "--oauth-client-id", metavar="ID", help="Log in as this client. Its secret: GHOSTLAB_OAUTH_CLIENT_SECRET."
        ),
    ],
    "oauth_issuer": Annotated[
        str | None,
        typer.Option("--oauth-issuer", metavar="URL", help="The only authorization server that may get that secret."),
    ],
    "oauth_scope": Annotated[
        list[str] | None,
        typer.Option("--oauth-scope", help="Ask for this scope, in place of those that the server names. Repeatable."),
    ],
    "sandbox": SandboxOption,
    "provider": ProviderOption,
    "timeout": Annotated[
        float | None,
        typer.Option("--timeout", callback=positive_seconds, help="Seconds that the server has for each request (30)."),
    ],
    "startup_timeout": StartupTimeoutOption,
    "llm_backend": LlmBackendOption,
    "model": ModelOption,
    "codex_bin": CodexBinOption,
    "model_timeout": Annotated[
        float | None,
        typer.Option(
            "--model-timeout", callback=positive_seconds, help="Seconds that a model has for each request (180)."
        ),
    ],
    "max_cost": Annotated[float | None, typer.Option("--max-cost", help="Stop cleanly at this many US dollars.")],
    "max_tokens": Annotated[int | None, typer.Option("--max-tokens", help="Stop cleanly at this many tokens.")],
    "output_dir": Annotated[
        Path | None, typer.Option("--output-dir", file_okay=False, help="By default the job's runs/, or ./runs.")
    ],
    "junit": Annotated[Path | None, typer.Option("--junit", dir_okay=False, help="Write JUnit XML to this file.")],
    "sarif": Annotated[Path | None, typer.Option("--sarif", dir_okay=False, help="Write SARIF to this file.")],
    "summary": Annotated[
        Path | None,
        typer.Option("--summary", dir_okay=False, help="Write a Markdown summary for a CI job's page here."),
    ],
    "db": DbOption,
    "gateway": GatewayOption,
}
"""The flags for the keys of the groups in `ghostlab.options`, in the order of `--help`."""


def flags_of(command: Callable[..., Any]) -> list[Parameter]:
    """The command's parameters, with a flag for each key of the group in its `**shared: Unpack[GROUP]`."""
    flags = dict(signature(command).parameters)
    keys = get_type_hints(get_args(flags.pop("shared").annotation)[0]) if "shared" in flags else {}
    for name in filter(keys.__contains__, SHARED):
        default = keys[name]() if keys[name] in (bool, int) else None
        flags[name] = Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, annotation=SHARED[name], default=default)
    return sorted(flags.values(), key=lambda flag: flag.name in ("as_json", "gateway", "detach"))
