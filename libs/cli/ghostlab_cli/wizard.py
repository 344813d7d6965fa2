"""The questions of `ghostlab create`. It asks only what the flags left open."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, get_args

import questionary

from ghostlab.jobs.blueprint import Blueprint
from ghostlab.jobs.job import job_path
from ghostlab.jobs.roles import APIS, CLIS, RoleChoice, is_available
from ghostlab.jobs.typed_target import is_url, typed_path
from ghostlab.options import LONGEST_TIMEOUT, MOST_GENERATED
from ghostlab_formats.agents.clis import AGENT_CLIS, ReasoningEffort
from ghostlab_formats.errors import RunCancelledError, UsageError
from ghostlab_formats.jobs.plan import SUITES
from ghostlab_formats.security.sandbox_backends import SANDBOX_BACKENDS
from ghostlab_formats.targets.files import server_names

_SUBJECTS = {"target": "An MCP server", "skill": "A skill", "agent": "An agent with its servers and skills"}
_WHERE = {"target": "Its URL or target file:", "skill": "Its SKILL.md or folder:", "agent": "Its agent file:"}
_SANDBOXES = {"auto": "auto: whichever isolating sandbox the lab has"} | {
    name: f"{name}: {backend.summary}" for name, backend in SANDBOX_BACKENDS.items()
}
_BACKENDS = {"openai": "OpenAI, or a server with its API", "anthropic": "Anthropic"} | {
    name: cli.label for name, cli in AGENT_CLIS.items()
}


def ask_name(may_exist: bool) -> str:
    def problem(name: str) -> str | None:
        if not name.strip():
            return "A job needs a name."
        return "A job has this name already." if job_path(name).exists() and not may_exist else None

    return _text("Name of the job:", problem=problem)


def fill_in(blueprint: Blueprint) -> None:
    _ask_subject(blueprint)
    _ask_sandbox(blueprint)
    if not blueprint.aut.file and not blueprint.agent_names_its_runner:
        _ask_role(blueprint.aut, "the agent under test")
        _ask_lifecycle(blueprint.aut)
    if not blueprint.user.file:
        _ask_role(blueprint.user, "the emulated user", like=blueprint.aut)
    lead = blueprint.aut if blueprint.aut.backend else blueprint.user
    usual = lead.model_reference if lead.backend in APIS else ""
    blueprint.generation_model = blueprint.generation_model or _text("Model that writes the scenarios:", usual)
    blueprint.judge_model = blueprint.judge_model or _text("Model that judges:", usual)
    _ask_size_and_gate(blueprint)


def confirm(question: str) -> bool:
    return bool(_answer(questionary.confirm(question)))


def _ask_subject(blueprint: Blueprint) -> None:
    if not blueprint.subjects:
        kind = _select("What does it test?", _SUBJECTS)
        place = _text(_WHERE[kind], problem=_missing_file)
        setattr(blueprint, kind, place if is_url(place) else (str if kind == "target" else Path)(typed_path(place)))
    if blueprint.target and not is_url(blueprint.target) and not blueprint.server:
        names = server_names(Path(blueprint.target))
        blueprint.server = _select("Which server?", {name: name for name in names}) if len(names) > 1 else None
    blueprint.subject_spec(Path())


def _missing_file(text: str) -> str | None:
    found = is_url(text.strip()) or (text.strip() and os.path.lexists(typed_path(text)))
    return None if found else "There is no such file."


def _ask_sandbox(blueprint: Blueprint) -> None:
    blueprint.sandbox = blueprint.sandbox or _select("Where do programs run?", _SANDBOXES)
    backend = SANDBOX_BACKENDS.get(blueprint.sandbox)
    if backend and backend.runs_images:
        blueprint.image = blueprint.image or _text("Image:", "base")
    if backend and backend.takes_policies:
        blueprint.providers = blueprint.providers or _text("OpenShell providers, if any:").replace(",", " ").split()


def _ask_role(choice: RoleChoice, who: str, like: RoleChoice | None = None) -> None:
    fitting = {name: label for name, label in _BACKENDS.items() if _takes_the_flags(name, choice)} or _BACKENDS
    usual = like.backend if like and like.backend in fitting else next(filter(is_available, fitting), None)
    choice.backend = choice.backend or _select(f"Who plays {who}?", fitting, usual)
    if not choice.model:
        same = (like.model or "") if like and like.backend == choice.backend else ""
        hint = "" if choice.backend in APIS else " (blank for its default)"
        choice.choose_model(_text(f"Model of {who}{hint}:", same, lambda text: _model_problem(choice, text)))
    if choice.takes("agent"):
        choice.agent = choice.agent or _text(f"Custom agent for {who}, if any:")
    if choice.backend == "copilot":
        efforts = {effort: effort or "the model's default" for effort in get_args(ReasoningEffort)}
        choice.reasoning_effort = choice.reasoning_effort or _select("Reasoning effort:", efforts)
        choice.context = choice.context or _select("Context:", {"": "default", "long_context": "long"})


def _takes_the_flags(backend: str, choice: RoleChoice) -> bool:
    return all(map(RoleChoice(choice.role, backend=backend).takes, choice.chosen))


def _model_problem(choice: RoleChoice, text: str) -> str | None:
    try:
        tried = RoleChoice(choice.role, backend=choice.backend, model=text.strip())
    except UsageError:
        return f"That is not a model of {choice.backend}."
    return "This backend needs a model's name." if choice.backend in APIS and not tried.model else None


def _ask_lifecycle(choice: RoleChoice) -> None:
    if choice.backend in CLIS:
        kinds = {"": "One session for all turns", "process": "A new process for each turn"}
        choice.kind = choice.kind or _select("How does the agent run?", kinds)
    choice.timeout_seconds = choice.timeout_seconds or _number("Seconds for each turn:", 600, 1, LONGEST_TIMEOUT)
    if choice.backend == "codex":
        modes, reaches = ("never", "on-request", "untrusted"), ("read-only", "workspace-write", "danger-full-access")
        choice.approval_mode = choice.approval_mode or _select("Codex asks for approval:", {m: m for m in modes})
        choice.codex_sandbox = choice.codex_sandbox or _select("Codex's own sandbox:", {r: r for r in reaches})


def _ask_size_and_gate(blueprint: Blueprint) -> None:
    blueprint.personas = blueprint.personas or _number("Personas:", 2, 1, MOST_GENERATED)
    blueprint.scenarios_per_persona = blueprint.scenarios_per_persona or _number(
        "Scenarios for each persona:", 2, 1, MOST_GENERATED
    )
    boxes = [questionary.Choice(suite, checked=True) for suite in SUITES]
    suites = _answer(questionary.checkbox("Suites to run:", boxes, validate=lambda ticked: bool(ticked) or "Tick one."))
    blueprint.suites = [] if len(suites) == len(SUITES) else suites
    if blueprint.min_pass_rate is None:
        blueprint.min_pass_rate = _number("Pass rate that a release needs, in percent:", 90, 0, 100) / 100


def _select(question: str, labels: Mapping[str, str], default: str | None = None) -> Any:
    choices = [questionary.Choice(label, value) for value, label in labels.items()]
    return _answer(questionary.select(question, choices, default=default))


def _text(question: str, default: str = "", problem: Callable[[str], str | None] = lambda _: None) -> str:
    """The default is a placeholder, so that typing replaces it."""
    asked = questionary.text(
        question, placeholder=[("dim", default)], validate=lambda text: problem(text or default) or True
    )
    return str(_answer(asked)).strip() or default


def _number(question: str, default: int, least: int, most: int) -> int:
    def problem(text: str) -> str | None:
        fits = text.strip().isdecimal() and len(text) < 10 and least <= int(text) <= most
        return None if fits else f"Give a whole number from {least} to {most}."

    return int(_text(question, str(default), problem))


def _answer(question: questionary.Question) -> Any:
    try:
        return question.unsafe_ask()
    except (KeyboardInterrupt, EOFError):
        raise RunCancelledError("Cancelled. Nothing was written.") from None
