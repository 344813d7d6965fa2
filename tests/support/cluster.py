"""The cluster that `make test-cluster` provides."""

import contextlib
import json
import secrets
import subprocess


def kubectl(*arguments, input=None):
    done = subprocess.run(["kubectl", *map(str, arguments)], input=input, capture_output=True, text=True, timeout=280)
    assert done.returncode == 0, done.stderr
    return done.stdout


def objects(kind, namespace):
    return json.loads(kubectl("get", kind, "--namespace", namespace, "--output", "json"))["items"]


@contextlib.contextmanager
def restricted_namespace():
    """A new namespace that enforces the `restricted` Pod Security Standard."""
    name = f"ghostlab-test-{secrets.token_hex(4)}"
    kubectl("create", "namespace", name)
    try:
        kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
        kubectl("wait", "--for=create", "serviceaccount/default", "--namespace", name)
        yield name
    finally:
        kubectl("delete", "namespace", name, "--wait=false")
