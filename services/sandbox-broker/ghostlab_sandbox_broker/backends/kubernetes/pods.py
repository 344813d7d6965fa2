"""A sandbox's pod: its manifest, and what its status means."""

import re
import secrets
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_formats.security.sandbox import SANDBOX_ROOT
from ghostlab_sandbox_broker.backends import remote
from ghostlab_sandbox_broker.backends.base import SandboxRequest
from ghostlab_sandbox_broker.settings import BrokerSettings

ENDED = ("Succeeded", "Failed")

_FIRST_USER = 100_000
_VOLUMES_OF_THE_POD_ALONE = ("empty_dir", "config_map", "secret", "projected", "downward_api")
_BACKING_OFF = "ImagePullBackOff"
_PULL_IS_TRIED_AGAIN = ("ErrImagePull", _BACKING_OFF, "RegistryUnavailable", "ImageInspectError")
_PULL_CANNOT_PASS = ("InvalidImageName", "ErrImageNeverPull", "SignatureValidationFailed")
# How containerd, CRI-O and Docker Hub pass on a registry's answer that it has no such image.
_NO_SUCH_IMAGE = re.compile(r"code = NotFound|: not found$|manifest unknown|repository does not exist")


def manifest(requested: SandboxRequest, settings: BrokerSettings) -> JsonObject:
    """Meets the `restricted` Pod Security Standard."""
    config = requested.config
    # The kernel counts processes by user across the node, so a limit on them needs a user of the pod's own.
    user = _FIRST_USER + secrets.randbelow(2**30)
    limits = {
        "cpu": str(config.cores or settings.default_cpu),
        "memory": str(config.memory_bytes or settings.default_memory),
    }
    requests = {"cpu": str(config.cores or "50m"), "memory": str(config.memory_bytes or "64Mi")}
    volumes = {"sandbox": SANDBOX_ROOT, "tmp": "/tmp"}
    container = {
        "name": "sandbox",
        "image": remote.image_for(config, settings),
        "command": remote.keeper_command(config),
        "resources": {"limits": limits, "requests": requests},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
        },
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [{"name": name, "mountPath": path} for name, path in volumes.items()],
    }
    spec = {
        "activeDeadlineSeconds": settings.lifetime_seconds,
        "automountServiceAccountToken": False,
        "containers": [container],
        "enableServiceLinks": False,
        "imagePullSecrets": [{"name": settings.pull_secret}] if settings.pull_secret else [],
        "restartPolicy": "Never",
        "runtimeClassName": settings.runtime_class,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": user,
            "runAsGroup": user,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "terminationGracePeriodSeconds": 1,
        "volumes": [{"name": name, "emptyDir": {"sizeLimit": str(settings.disk)}} for name in volumes],
    }
    labels = {**remote.labels(settings), "ghostlab-network": config.network}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": requested.name, "labels": labels}, "spec": spec}


def additions(pod: Any) -> list[str]:
    """What an admission controller has added that could offer a socket: a sidecar, or a folder of the node."""
    spec = pod.spec
    sidecars = [*spec.containers[1:], *(each for each in spec.init_containers or [] if each.restart_policy)]
    shared = [each for each in spec.volumes or [] if not any(getattr(each, kind) for kind in _VOLUMES_OF_THE_POD_ALONE)]
    added = [f"the container {each.name}" for each in sidecars] + [f"the volume {each.name}" for each in shared]
    return [*added, "the node's network"] if spec.host_network else added


def trouble(pod: Any) -> str | None:
    """Why the pod will never run, or has stopped."""
    container = pod.spec.containers[0]
    waiting, ended = _state(pod, "waiting"), _state(pod, "terminated")
    if waiting and _is_hopeless_pull(waiting):
        return f"{_cannot_pull(pod)}. Correct sandbox.image"
    if waiting and waiting.reason in ("CreateContainerConfigError", "CreateContainerError"):
        return f"cannot be created: {waiting.message}"
    if ended and ended.reason == "OOMKilled":
        return f"ran out of memory (its limit is {container.resources.limits['memory']}). Raise sandbox.memory"
    if pod.status.reason:
        return f"was stopped ({pod.status.reason}): {pod.status.message}"
    if ended and ended.exit_code:
        return f"failed ({ended.message or ended.reason}). The image {container.image} needs python3, 3.9 or later"
    return None


def last_pull_error(pod: Any, earlier: str | None) -> str | None:
    """The kubelet pulls again by itself. Between its tries, the status may no longer give the cause."""
    waiting = _state(pod, "waiting")
    if not waiting or waiting.reason not in _PULL_IS_TRIED_AGAIN or (earlier and waiting.reason == _BACKING_OFF):
        return earlier
    return _cannot_pull(pod)


def hold_up(pod: Any) -> str:
    """What a pending pod is waiting for, which may yet come."""
    for condition in pod.status.conditions or []:
        if condition.reason == "Unschedulable":
            return f"The pod is unschedulable: {condition.message}"
    return "The pod's container is still being created, or its image pulled."


def _state(pod: Any, name: str) -> Any:
    statuses = pod.status.container_statuses
    return getattr(statuses[0].state, name, None) if statuses else None


def _is_hopeless_pull(waiting: Any) -> bool:
    if waiting.reason in _PULL_IS_TRIED_AGAIN:
        return bool(_NO_SUCH_IMAGE.search(waiting.message or ""))
    return waiting.reason in _PULL_CANNOT_PASS


def _cannot_pull(pod: Any) -> str:
    return f"cannot pull the image {pod.spec.containers[0].image} ({_state(pod, 'waiting').message})"
