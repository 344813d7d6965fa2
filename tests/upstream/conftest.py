import json

import pytest

from support.targets import server_command

KEY = "k3y9Zq7Lm2Xv8Rt4Wp"


class Run:
    def __init__(self, done, folder):
        self.output = done.stdout + done.stderr
        assert (folder / "results.json").exists(), self.output
        self.folder = folder
        self.rows = {row["case"]: row for row in json.loads((folder / "results.json").read_text())["results"]}
        self.readiness = json.loads((folder / "readiness.json").read_text())

    @property
    def accusations(self):
        findings = (finding for row in self.rows.values() for finding in row.get("findings", []))
        return {(each["kind"], each["in"].removeprefix("tool:")) for each in findings if each["severity"] != "info"}


@pytest.fixture
def check(cli, tmp_path):
    """`ghostlab check` on some of the wrapper's tools."""

    def run(tools, *flags, traits=(), key=KEY):
        command = server_command("wrapper", f"only={','.join(tools.split())}", *traits)
        done = cli("check", "--env", f"SHOP_KEY={key}", *flags, "--", *command)
        return Run(done, max(tmp_path.glob(".ghostlab/check/*"), default=tmp_path))

    run.key = KEY
    return run
