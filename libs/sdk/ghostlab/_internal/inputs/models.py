"""From flags, the spec and the client's environment to a `ModelChoice`."""

import os
import shutil
import warnings
from typing import Any, cast, get_args
from urllib.parse import parse_qs, urlsplit

from pydantic import TypeAdapter

from ghostlab._internal.inputs.runtimes import custom_agent, portable, program_of
from ghostlab.options import Seconds
from ghostlab_formats.agents.clis import Api
from ghostlab_formats.agents.endpoint import ModelEndpoint, Wire
from ghostlab_formats.agents.models import Budget, ModelBackend, ModelChoice, Price, Provider, refuse_misspelt_backend
from ghostlab_formats.agents.prices import PRICES_VARIABLE, require_price
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.validation import InputWarning
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.security.secrets import Secrets

BACKENDS: tuple[str, ...] = get_args(ModelBackend)
WIRE_VARIABLE = "GHOSTLAB_OPENAI_WIRE"
TIMEOUT_VARIABLE = "GHOSTLAB_MODEL_TIMEOUT"
HOW_TO_CHOOSE = "pass --model openai:NAME or --model anthropic:NAME, or --llm-backend with an agent CLI"


def choose_model(
    secrets: Secrets,
    *,
    backend: str | None = None,
    model: str | None = None,
    codex_bin: str | None = None,
    sandbox: SandboxConfig | None = None,
    budget: Budget | None = None,
    endpoint: ModelEndpoint | None = None,
    timeout: float | None = None,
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
        return _with_timeout(_api_model(secrets, cast(Api, backend), model or "", budget, endpoint), timeout)
    settings: dict[str, Any] = {"backend": backend, "model": model or ""}
    if codex_bin and backend == "codex":
        settings["codex_bin"] = codex_bin
    runtime = AgentRuntime.model_validate(settings)
    return _with_timeout(cli_model(secrets, runtime, sandbox=sandbox, budget=budget, endpoint=endpoint), timeout)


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
    secrets: Secrets,
    runtime: AgentRuntime,
    *,
    sandbox: SandboxConfig | None = None,
    budget: Budget | None = None,
    endpoint: ModelEndpoint | None = None,
) -> ModelChoice:
    """The choice for an agent CLI with these settings, whichever role it plays."""
    runtime = portable(runtime, secrets, sandbox)
    choice = ModelChoice(
        backend=runtime.backend,
        model=runtime.model,
        provider=client_provider(secrets, runtime.api, endpoint),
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


def _api_model(
    secrets: Secrets, api: Api, model: str, budget: Budget | None, endpoint: ModelEndpoint | None
) -> ModelChoice:
    if not model:
        raise UsageError(f"The backend {api} needs a model's name: pass --model {api}:NAME.")
    return _with_budget(ModelChoice(backend=api, model=model, provider=client_provider(secrets, api, endpoint)), budget)


def client_provider(secrets: Secrets, api: Api, endpoint: ModelEndpoint | None = None) -> Provider:
    own = endpoint if endpoint and endpoint.api in (None, api) else ModelEndpoint()
    variable = f"{api.upper()}_BASE_URL"
    source = f"The endpoint's `base_url` ({own.base_url})" if own.base_url else variable
    base_url = (secrets.expand(own.base_url) if own.base_url else os.environ.get(variable, "")).strip() or None
    if (base_url or own.base_url) and not (base_url or "").startswith(("http://", "https://")):
        raise UsageError(f"{source} must start with http:// or https://, as in http://localhost:11434/v1.")
    if base_url and (password := urlsplit(base_url).password):
        secrets.values[f"{variable}_PASSWORD"] = password
    key_variable = own.api_key_env or ("" if own.base_url else f"{api.upper()}_API_KEY")
    if key := key_variable and (secrets.take(key_variable) or "").strip():
        secrets.values[key_variable] = key
    elif own.api_key_env and not base_url:
        raise UsageError(f"The endpoint takes its key from {key_variable}, which is not set. Export it.")
    elif own.api_key_env:
        warnings.warn(f"{key_variable} is not set, so the model's endpoint gets no key.", InputWarning, stacklevel=2)
    if (wire := own.wire or os.environ.get(WIRE_VARIABLE) or None) not in (None, *get_args(Wire)):
        raise UsageError(f"{WIRE_VARIABLE} must be `chat` or `responses`.")
    return Provider(api=api, base_url=base_url, api_key=key or None, wire=cast(Wire | None, wire))


def endpoint_in_use(api: Api) -> ModelEndpoint | None:
    """What a new job must keep, so that it never goes to the vendor for lack of a variable."""
    provider = client_provider(Secrets(), api)
    if not (url := provider.base_url):
        return None
    parts = urlsplit(url)
    may_hold_a_key = parts.username or parts.password or parse_qs(parts.query).keys() - {"api-version"}
    key = {"api_key_env": f"{api.upper()}_API_KEY"} if provider.api_key else {}
    url = f"${{{api.upper()}_BASE_URL}}" if may_hold_a_key else url
    return ModelEndpoint.model_validate({"base_url": url, "api": api, "wire": provider.wire} | key)


def _with_timeout(choice: ModelChoice, seconds: float | None) -> ModelChoice:
    try:
        seconds = TypeAdapter(Seconds | None).validate_python(seconds or os.environ.get(TIMEOUT_VARIABLE) or None)
    except ValueError:
        raise UsageError(f"{TIMEOUT_VARIABLE} must be a number of seconds above 0.") from None
    return choice.model_copy(update={"timeout_seconds": seconds}) if seconds else choice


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
