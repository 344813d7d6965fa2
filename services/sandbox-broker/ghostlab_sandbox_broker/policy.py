"""Which backend a configuration gets, and the refusal of whatever that backend cannot give."""

from itertools import pairwise

from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.sandbox import DEFAULT_IMAGE, Guarantee, SandboxConfig, SandboxNeed
from ghostlab_formats.security.sandbox_backends import SANDBOX_BACKENDS, SandboxBackend
from ghostlab_formats.targets.docker_command import ENGINES, engine_name
from ghostlab_runtime.settings import Settings
from ghostlab_sandbox_broker.backends.base import SandboxRequest
from ghostlab_sandbox_broker.backends.bubblewrap.exposure import words_of
from ghostlab_sandbox_broker.backends.choice import usual_backend
from ghostlab_sandbox_broker.settings import BrokerSettings

_FIXES: dict[Guarantee, str] = {
    "no_network": "It needs Linux 6.7 or later, with Landlock. Or set `network: enabled`.",
    "cpu_limit": (
        "On bubblewrap and local, `cpu` must be a whole number. Some OpenShell drivers ignore it, and so does a "
        "rootless container engine on cgroup v1."
    ),
    "process_limit": "Remove `processes`, or use bubblewrap or kubernetes.",
    "memory_limit": "A limit on all of a sandbox's memory needs container, kubernetes or openshell.",
    "nested_confinement": "It needs bubblewrap inside bubblewrap, or Landlock on Linux 6.2 or later.",
}


def choose_backend(requested: SandboxRequest, lab: Settings, broker: BrokerSettings) -> SandboxBackend:
    """`auto` never stands for `local`."""
    need, config = requested.need, requested.config
    backend = (broker.backend or "auto") if config.backend == "auto" else config.backend
    may_use_engine = not lab.shared or lab.allow_local or broker.backend == "container"
    if need.is_server and requested.docker_command and backend in ("auto", "bubblewrap"):
        backend = "container"
    elif backend == "auto":
        backend = usual_backend(config, broker, may_use_engine=may_use_engine)
    if backend == "container" and not may_use_engine:
        raise UsageError(
            "This lab does not start containers. Name the image in `sandbox.image` and its program as the command, "
            "or have the lab's operator set GHOSTLAB_SANDBOX_BACKEND=container."
        )
    if not SANDBOX_BACKENDS[backend].isolates and not lab.allow_local:
        raise UsageError(
            "This lab does not run programs without a sandbox. Use `--sandbox auto`, or have its operator "
            "start it with `ghostlab up --allow-local` or GHOSTLAB_ALLOW_LOCAL=true."
        )
    if lab.shared and config.network != "disabled" and not broker.allow_network:
        raise UsageError(
            f"sandbox.network: this lab does not allow `{config.network}`. Name the hosts in `allowed_hosts`, "
            "or ask its operator to set GHOSTLAB_SANDBOX_ALLOW_NETWORK=true."
        )
    if lab.shared and config.keep and not SANDBOX_BACKENDS[backend].runs_images:
        raise UsageError("sandbox.keep: on this lab, nobody could reach a kept sandbox. Export its files instead.")
    _refuse_what_is_foreign(need, backend)
    return backend


def check_guarantees(need: SandboxNeed, backend: SandboxBackend, held: list[Guarantee], why_live: str) -> None:
    config = need.config
    is_isolated = SANDBOX_BACKENDS[backend].isolates and not why_live
    implied: dict[Guarantee, object] = {
        "no_network": config.network == "disabled" and is_isolated and not config.providers,
        "cpu_limit": config.cpu,
        "memory_limit_per_process": config.memory,
        "process_limit": config.processes,
    }
    given = {*held, *(["memory_limit_per_process"] if "memory_limit" in held else [])}
    for wanted in (*need.require, *(name for name, is_asked in implied.items() if is_asked)):
        if wanted not in given:
            fix = (
                f"It is not sealed: {why_live}."
                if why_live
                else _FIXES.get(wanted, "Choose another backend with --sandbox.")
            )
            raise UsageError(f"The {backend} sandbox cannot guarantee `{wanted}` here. {fix}")


def idle_keys(config: SandboxConfig, backend: SandboxBackend) -> list[str]:
    """Keys that the configuration sets, and that mean nothing here."""
    keys = ["bin", "policy_after_upload"]
    keys += [] if SANDBOX_BACKENDS[backend].isolates else ["image", "providers", "policy", "allowed_hosts"]
    return [key for key in keys if getattr(config, key) and getattr(config, key) != DEFAULT_IMAGE]


def _refuse_what_is_foreign(need: SandboxNeed, backend: SandboxBackend) -> None:
    config, registered = need.config, SANDBOX_BACKENDS[backend]
    if not registered.isolates:
        return
    engines = {engine_name(program.argv[0]) for program in need.programs}.intersection(ENGINES)
    if engines and not (need.is_server and backend == "container"):
        raise UsageError(
            f"{engines.pop()} cannot start containers from inside a {backend} sandbox. Name the image in "
            "`sandbox.image` and its program as the command, or pass --sandbox "
            + ("container." if need.is_server else "local.")
        )
    words = words_of(need.programs[0].argv) if need.is_server and not engines else []
    if any(engine_name(word) in ENGINES and after in ("run", "exec", "compose") for word, after in pairwise(words)):
        raise UsageError(
            "The lab can seal a container only if the server's command starts with docker or podman. "
            "Remove what comes before it, or pass --sandbox local."
        )
    for key in ("providers", "policy"):
        if getattr(config, key) and not registered.takes_policies:
            raise UsageError(f"sandbox.{key} needs the openshell backend, not {backend}. Remove it, or use OpenShell.")
    if not registered.runs_images and config.image != DEFAULT_IMAGE:
        raise UsageError(
            f"sandbox.image: {backend} runs this machine's programs, not the image {config.image}. "
            "Remove `image`, or use the container, kubernetes or openshell backend."
        )
