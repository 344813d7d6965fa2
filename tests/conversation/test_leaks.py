"""A secret that a server gives away in a conversation."""

import base64
import json

from ghostlab_formats.reports.scorecard import DatasetSummary
from ghostlab_formats.security.given_secrets import GivenSecrets
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.target import Target
from ghostlab_mcp.proxy import RecordingProxy
from support.conversations import SILENT, scenario, script, target, write, write_dataset
from support.targets import probing, server_command

KEY = "ck-7Hq2Lm9Xw4Rt8Zb3Vn"


def test_a_leak_fails_its_case_and_is_stored_in_no_spelling(cli, tmp_path):
    spellings = ("none", "plain", "base64")
    turns = {each: script({"tool": "get_settings", "arguments": {"spelling": each}})["turns"] for each in spellings}
    write(tmp_path / "aut.json", {"kind": "script", "scenarios": turns})
    write(tmp_path / "user.json", SILENT)
    write(tmp_path / "crm.json", target(server_command("crm", "stdio"), env={"CRM_KEY": "${CRM_KEY}"}))
    write_dataset(
        tmp_path / "data", [scenario(id=each, expected_outcome={"must_include": ["key"]}) for each in spellings]
    )
    flags = ["--target=crm.json", "--dataset=data", "--aut-runner=aut.json", "--user-runner=user.json", "--strict"]
    done = cli("run-dataset", *flags, env={"CRM_KEY": KEY})
    assert (done.returncode, "The reply holds the value of CRM_KEY" in done.stderr) == (1, True)
    [results] = tmp_path.glob("runs/*summary/results.json")
    rows = DatasetSummary.model_validate(json.loads(results.read_text())).to_results().results
    leaked = ("fail", "target", ["secret_leaked"])
    found = {row.case: (row.status, row.owner, [each.kind for each in row.findings]) for row in rows}
    assert found == {"none": ("pass", None, []), "plain": leaked, "base64": leaked}
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()) + done.stdout.encode()
    assert KEY.encode() not in stored and base64.b64encode(KEY.encode())[:20] not in stored


async def test_a_resource_is_watched_too(work):
    server = Target.model_validate(target(server_command("crm", "stdio"), env={"CRM_KEY": KEY}))
    async with probing(work, server) as probe:
        proxy = RecordingProxy(probe, secrets=GivenSecrets({"CRM_KEY": KEY}, server, SandboxConfig()))
        await proxy.pass_on("resources/read", {"uri": "crm://settings"})
    assert [(each.kind, each.place) for each in proxy.leaks.findings] == [("secret_leaked", "resource:crm://settings")]
