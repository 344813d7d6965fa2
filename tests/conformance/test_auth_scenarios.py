"""The `auth/` scenarios of the official conformance suite, with the product as the client."""

import os
import re
import subprocess
import sys

import pytest

from support.programs import ROOT

pytestmark = pytest.mark.conformance

SUITE = ROOT / ".tools/conformance/bin"
SUPPORTED = """
    metadata-default metadata-var1 metadata-var2 metadata-var3
    2025-03-26-oauth-metadata-backcompat 2025-03-26-oauth-endpoint-fallback
    basic-cimd pre-registration token-endpoint-auth-basic token-endpoint-auth-post token-endpoint-auth-none
    authorization-server-migration
    scope-from-www-authenticate scope-from-scopes-supported scope-omitted-when-undefined scope-step-up
    scope-retry-limit offline-access-scope offline-access-not-supported
    resource-mismatch metadata-issuer-mismatch
    iss-supported iss-not-advertised iss-supported-missing iss-wrong-issuer iss-unexpected iss-normalized
    client-credentials-basic client-credentials-jwt
"""
UNSUPPORTED = "dpop dpop-nonce enterprise-managed-authorization wif-jwt-bearer"


def conformance(folder, *words):
    env = {"HOME": str(folder), "PATH": f"{SUITE}{os.pathsep}{os.defpath}", "PYTHONPATH": str(ROOT / "tests")}
    return subprocess.run([SUITE / "conformance", *words], cwd=folder, env=env, capture_output=True, text=True)


def test_every_scenario_is_accounted_for(tmp_path):
    listed = re.findall(r"- auth/(\S+)", conformance(tmp_path, "list").stdout)
    assert sorted(listed) == sorted(f"{SUPPORTED} {UNSUPPORTED}".split())


@pytest.mark.parametrize("scenario", SUPPORTED.split())
def test_scenario(scenario, tmp_path):
    client = f"{sys.executable} -m support.conformance_client"
    done = conformance(tmp_path, "client", f"--command={client}", f"--scenario=auth/{scenario}", "--timeout=240000")
    said = done.stdout + done.stderr

    assert (done.returncode, "OVERALL: PASSED" in said) == (0, True), said
    # A client that crashed would pass the scenarios in which it must refuse.
    assert "Traceback" not in said
