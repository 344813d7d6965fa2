"""From flags, the spec and the client's environment to a `ModelChoice`."""

import os
import shutil
import warnings
from typing import Any, cast, get_args
from urllib.parse import urlsplit

from ghostlab._internal.inputs.runtimes import custom_agent, portable, program_of
from ghostlab_formats.agents.clis import Api
from ghostlab_formats.agents.models import Budget, ModelBackend, ModelChoice, Price, Provider, refuse_misspelt_backend
from ghostlab_formats.agents.prices import PRICES_VARIABLE, require_price
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.validation import InputWarning
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.security.secrets import Secrets

BACKENDS: tuple[str, ...] = get_args(ModelBackend)
HOW_TO_CHOOSE = "pass --model openai:NAME or --model anthropic:NAME, or --llm-backend with an agent CLI"


def choose_model(
    secrets: Secrets,
    *,
    backend: str | None = None,
    model: str | None = None,
    codex_bin: str | None = None,
    sandbox: SandboxConfig | None = None,
    budget: Budget | None = None,
) -> ModelChoice | None:
    """The model for a role, or None if nothing names one and Codex is not installed.

    The backend is the prefix of `model` (`openai:NAME`), else `backend`, else GHOSTLAB_LLM_BACKEND, else Codex.
    """
    refuse_misspelt_backend(model or "")
    prefix, colon, rest = (model or "").partition(":")
    if colon and prefix in BACKENDS:
        backend, model = prefix, rest
    backend = backend or os.environ.get("GHOSTLAB_LLM_BACKEND")
    if not backend and not codex_bin and not shutil.which(program_of("codex")):
        if model:
            raise UsageError(f"No backend serves the model {model!r}: {HOW_TO_CHOOSE}.")
        return None
    backend = backend or "codex"
    if backend not in BACKENDS:
        raise UsageError(f"Unknown model backend {backend!r}; use one of {', '.join(BACKENDS)}.")
    if backend in get_args(Api):
        return _api_model(secrets, cast(Api, backend), model or "", budget)
    settings: dict[str, Any] = {"backend": backend, "model": model or ""}
    if codex_bin and backend == "codex":
        settings["codex_bin"] = codex_bin
    return cli_model(secrets, AgentRuntime.model_validate(settings), sandbox=sandbox, budget=budget)


def require_model(choice: ModelChoice | None, purpose: str) -> ModelChoice:
    if choice is None:
        raise UsageError(f"{purpose} needs a model: {HOW_TO_CHOOSE}.")
    return choice


def warn_of_idle_flags(choice: ModelChoice, backend: str | None, codex_bin: str | None, sandbox: str | None) -> None:
    """For a command whose flags all bear on this one model."""
    idle = {
        "--llm-backend": backend not in (None, choice.backend),
        "--codex-bin": codex_bin and choice.backend != "codex",
        "--sandbox": sandbox and not choice.is_cli,
    }
    for flag in filter(idle.get, idle):
        warnings.warn(f"{flag} has no effect, since the model is {choice.label}.", InputWarning, stacklevel=2)


def cli_model(
    secrets: Secrets, runtime: AgentRuntime, *, sandbox: SandboxConfig | None = None, budget: Budget | None = None
) -> ModelChoice:
    """The choice for an agent CLI with these settings, whichever role it plays."""
    runtime = portable(runtime, secrets, sandbox)
    choice = ModelChoice(
        backend=runtime.backend,
        model=runtime.model,
        provider=client_provider(secrets, runtime.api),
        runtime=runtime,
        custom_agent=custom_agent(runtime),
        sandbox=sandbox,
        timeout_seconds=runtime.timeout_seconds,
    )
    return _with_budget(choice, budget)


def budget_of(max_cost: float | None, max_tokens: int | None) -> Budget:
    for flag, limit in (("--max-cost", max_cost), ("--max-tokens", max_tokens)):
        if limit is not None and not limit > 0:
            raise UsageError(f"{flag} must be above 0, not {limit}.")
    return Budget(max_cost_usd=max_cost, max_tokens=max_tokens)


def _api_model(secrets: Secrets, api: Api, model: str, budget: Budget | None) -> ModelChoice:
    if not model:
        raise UsageError(f"The backend {api} needs a model's name: pass --model {api}:NAME.")
    return _with_budget(ModelChoice(backend=api, model=model, provider=client_provider(secrets, api)), budget)


def client_provider(secrets: Secrets, api: Api) -> Provider:
    variable = f"{api.upper()}_BASE_URL"
    base_url = os.environ.get(variable, "").strip() or None
    if base_url and not base_url.startswith(("http://", "https://")):
        raise UsageError(f"{variable} must start with http:// or https://, as in http://localhost:11434/v1.")
    if base_url and (password := urlsplit(base_url).password):
        secrets.values[f"{variable}_PASSWORD"] = password
    key_variable = f"{api.upper()}_API_KEY"
    if key := (secrets.take(key_variable) or "").strip():
        secrets.values[key_variable] = key
    return Provider(api=api, base_url=base_url, api_key=key or None)


def _with_budget(choice: ModelChoice, budget: Budget | None) -> ModelChoice:
    choice = choice.model_copy(update={"budget": budget or Budget(), "prices": _own_prices()})
    require_price(choice, choice.runtime.providers_model if choice.runtime else choice.model)
    return choice


def _own_prices() -> dict[str, Price]:
    prices = {}
    for entry in filter(None, map(str.strip, os.environ.get(PRICES_VARIABLE, "").split(","))):
        name, _, figures = entry.rpartition("=")
        try:
            prices[name.strip()] = Price.model_validate(dict(zip(("input", "output"), figures.split("/"), strict=True)))
        except ValueError:
            raise UsageError(
                f"{PRICES_VARIABLE}: cannot read {entry!r}. Write NAME=INPUT/OUTPUT in US dollars for a million "
                "tokens, as in llama3=0/0,my-model=1.25/10."
            ) from None
    return prices
