"""OpenShell policies: the one that we send, and the check that the gateway really applies it."""

from typing import Any

from google.protobuf import json_format

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.security.sandbox import SANDBOX_ROOT, SandboxConfig
from ghostlab_sandbox_broker.backends.openshell.messages import enum_value, message

_WRITABLE = [SANDBOX_ROOT, "/tmp"]
_DEFAULT_FILES = {
    "read_only": ["/usr", "/lib", "/bin", "/etc", "/opt", "/proc", "/sys/fs/cgroup", "/dev/urandom"],
    "read_write": ["/dev/null"],
}
_ENUMS = {"tls": "NETWORK_TLS_MODE_", "enforcement": "NETWORK_ENFORCEMENT_MODE_", "access": "NETWORK_ACCESS_PRESET_"}


def policy_for(config: SandboxConfig) -> Any:
    if config.network == "enabled":
        raise UsageError(
            "sandbox.network: OpenShell has no open network. Use `policy`, and name the hosts in its file."
        )
    if config.policy and not (config.staged and config.staged.policy):
        raise UsageError(f"sandbox.policy: {config.policy} is empty, or was not sent with the run.")
    written = config.staged.policy if config.staged and config.staged.policy else {"version": 1}
    try:
        policy = json_format.ParseDict(_in_wire_form(written), message("sandbox.v1.SandboxPolicy"))
    except (json_format.ParseError, AttributeError, TypeError) as error:
        raise UsageError(f"{config.policy} is not an OpenShell policy: {str(error).splitlines()[0]}") from None
    if policy.version != 1:
        raise UsageError(f"{config.policy}: `version` must be 1. Add the line `version: 1`.")
    if policy.network_policies and config.network != "policy":
        raise UsageError(f"{config.policy} has network_policies. Set `sandbox.network: policy`, or remove them.")
    policy.filesystem.read_write.extend(path for path in _WRITABLE if path not in policy.filesystem.read_write)
    policy.landlock.compatibility = "hard_requirement"  # By default OpenShell carries on without Landlock.
    return policy


def check_in_force(sent: Any, effective: Any, has_providers: bool) -> None:
    """`effective` is the gateway's account of the sandbox's configuration."""
    settings = {name: setting.value for name, setting in effective.settings.items()}
    unset = message("sandbox.v1.SettingValue")
    applied = effective.policy
    if effective.policy_source == enum_value("sandbox.v1.PolicySource", "POLICY_SOURCE_GLOBAL"):
        problem = "a global policy replaces the sandbox's own"
    elif settings.get("proposal_approval_mode", unset).string_value == "auto":
        problem = "the setting proposal_approval_mode=auto lets a sandbox widen its own policy"
    elif settings.get("agent_policy_proposals_enabled", unset).bool_value:
        problem = "the setting agent_policy_proposals_enabled lets a sandbox ask to widen its own policy"
    elif applied.landlock.compatibility != sent.landlock.compatibility:
        problem = "it does not insist on Landlock"
    elif not has_providers and (added := set(applied.network_policies) - set(sent.network_policies)):
        problem = f"it added the network rules {', '.join(sorted(added))}"
    else:
        return
    raise HarnessError(f"The OpenShell gateway cannot guarantee `network_policy`: {problem}. Ask its operator.")


def _in_wire_form(written: JsonObject) -> JsonObject:
    """Policy files and the gateway's messages differ in one name, in their enums and in their matchers."""
    policy = {name: value for name, value in written.items() if value is not None}
    policy["filesystem"] = policy.pop("filesystem_policy", _DEFAULT_FILES)
    policy["network_policies"] = {
        name: {"name": name, **rule, "endpoints": [_endpoint(endpoint) for endpoint in rule.get("endpoints", [])]}
        for name, rule in policy.get("network_policies", {}).items()
    }
    return policy


def _endpoint(written: JsonObject) -> JsonObject:
    endpoint = dict(written)
    for key in _ENUMS.keys() & written.keys():
        endpoint[key] = _ENUMS[key] + written[key].upper().replace("-", "_")
    endpoint["rules"] = [{**rule, "allow": _matching(rule.get("allow", {}))} for rule in written.get("rules", [])]
    endpoint["deny_rules"] = [_matching(rule) for rule in written.get("deny_rules", [])]
    return endpoint


def _matching(rule: JsonObject) -> JsonObject:
    return rule | {
        key: {name: {"glob": wanted} if isinstance(wanted, str) else wanted for name, wanted in rule[key].items()}
        for key in ("query", "params")
        if key in rule
    }
