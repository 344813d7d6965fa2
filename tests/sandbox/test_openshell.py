import pytest
from openshell._proto import sandbox_pb2

from ghostlab._internal.inputs.uploads import stage_sandbox
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.security.secrets import Secrets
from support.openshell_gateway import MISSING_IMAGE
from support.sandboxes import eventually, sh

pytestmark = pytest.mark.parametrize("place", ["openshell"], indirect=True)

POLICY = """
version: 1
filesystem_policy: {read_only: [/usr]}
landlock: {compatibility: best_effort}
network_policies:
  tickets:
    binaries: [{path: /usr/bin/curl}]
    endpoints:
      - {host: a.example.com, port: 443, protocol: rest, enforcement: enforce, access: read-only}
      - {host: b.example.com, port: 443, protocol: rest, rules: [{allow: {method: GET, path: /x, query: {tag: "v*"}}}]}
"""


async def staged(place, tmp_path, policy=POLICY, **fields):
    (tmp_path / "policy.yaml").write_text(policy)
    config = SandboxConfig(**{"backend": "openshell", "network": "policy", "policy": "policy.yaml", **fields})
    return dict(await stage_sandbox(config, tmp_path, place.work.put_blob, Secrets()))


async def test_image_providers_policy_uploads_and_variables_reach_the_sandbox(place, tmp_path, monkeypatch):
    monkeypatch.setenv("TICKETS_TOKEN", "dummy-ticket-token")
    (tmp_path / "data.txt").write_text("uploaded")
    fields = {"providers": ["openai"], "env_allowlist": ["TICKETS_TOKEN"], "uploads": [{"source": "data.txt"}]}
    async with place.lease(**await staged(place, tmp_path, image="localhost/app:1", **fields)) as sandbox:
        done = await sandbox.run(sh("echo $TICKETS_TOKEN; cat workspace/data.txt"))
    assert done.stdout == "dummy-ticket-token\nuploaded"
    assert "network_policy" in sandbox.record.guarantees and "no_network" not in sandbox.record.guarantees
    assert "gateway: policy loaded" in sandbox.log
    (request,) = place.gateway.created
    assert (request.spec.template.image, request.spec.providers) == ("localhost/app:1", ["openai"])
    assert "dummy-ticket-token" not in str(request)
    policy = request.spec.policy
    assert policy.landlock.compatibility == "hard_requirement"
    assert (policy.filesystem.read_only, policy.filesystem.read_write) == (["/usr"], ["/sandbox", "/tmp"])
    preset, ruled = policy.network_policies["tickets"].endpoints
    assert preset.access == sandbox_pb2.NETWORK_ACCESS_PRESET_READ_ONLY
    assert preset.enforcement == sandbox_pb2.NETWORK_ENFORCEMENT_MODE_ENFORCE
    assert ruled.rules[0].allow.query["tag"].glob == "v*"


async def test_a_bad_policy_is_refused_by_name(place, tmp_path):
    for policy, fields, message in [
        ("version: 1\nnetwork_policy: {}", {}, "policy.yaml is not an OpenShell policy.*network_policy"),
        ("version: 1\nnetwork_policies: [a]", {}, "policy.yaml is not an OpenShell policy"),
        ("landlock: {}", {}, "`version` must be 1"),
        ("- version", {}, "must be a mapping"),
        (POLICY, {"network": "disabled"}, "Set `sandbox.network: policy`"),
    ]:
        with pytest.raises(UsageError, match=message):
            async with place.lease(**await staged(place, tmp_path, policy, **fields)):
                pass
    assert place.gateway.created == []


async def test_a_gateway_that_would_apply_another_policy_is_refused(place):
    widened = {"landlock": {"compatibility": "hard_requirement"}, "network_policies": {"anywhere": {}}}
    for place.gateway.overrides, message in [
        ({"policy_source": sandbox_pb2.POLICY_SOURCE_GLOBAL}, "global policy"),
        ({"settings": {"proposal_approval_mode": {"value": {"string_value": "auto"}}}}, "proposal_approval_mode"),
        ({"settings": {"agent_policy_proposals_enabled": {"value": {"bool_value": True}}}}, "proposals_enabled"),
        ({"policy": widened}, "added the network rules anywhere"),
    ]:
        with pytest.raises(HarnessError, match=message):
            async with place.lease():
                pass
    assert place.remaining() == []


async def test_a_sandbox_that_cannot_start_says_why(place):
    for fields, message in [({"image": MISSING_IMAGE}, "cannot pull"), ({"providers": ["nope"]}, "'nope' not found")]:
        with pytest.raises(HarnessError, match=message):
            async with place.lease(**fields):
                pass
    assert place.remaining() == []
    place.gateway.version = "0.0.111"
    with pytest.raises(HarnessError, match=r"version 0\.0\.111\. Upgrade"):
        async with place.lease():
            pass


async def test_limits_count_only_when_the_driver_applies_them(place):
    with pytest.raises(UsageError, match="cannot guarantee `cpu_limit`"):
        async with place.lease(cpu="500m", memory="1Gi"):
            pass
    place.gateway.enforces_limits = True
    async with place.lease(cpu="500m", memory="1Gi") as sandbox:
        assert {"cpu_limit", "memory_limit"} <= set(sandbox.record.guarantees)


async def test_a_kept_sandbox_stays_until_it_expires(place, monkeypatch):
    monkeypatch.setenv("GHOSTLAB_SANDBOX_SWEEP_SECONDS", "1")
    for _ in range(2):
        async with place.lease(keep=True) as sandbox:
            assert sandbox.record.name in sandbox.record.kept_at
    first, second = place.remaining()
    place.gateway.running[second].sandbox.metadata.labels["ghostlab-expires"] = "1"
    await eventually(lambda: place.remaining() == [first])
