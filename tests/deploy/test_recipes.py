"""The compose file and the CI recipes, as far as they can run with no engine and no CI service."""

import shlex
import subprocess
import sys
from pathlib import Path

import yaml

from ghostlab_cli.stack import SERVICES
from support.commands import clean_environment
from support.programs import ROOT

DEPLOY = ROOT / "deploy"


def test_compose_runs_and_scrapes_every_service_and_publishes_only_on_loopback():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    assert [services[name]["command"] for name in SERVICES] == [["serve", name] for name in SERVICES]
    assert {port.split(":")[0] for each in services.values() for port in each.get("ports", [])} == {"127.0.0.1"}
    mounted = [volume.split(":")[0] for each in services.values() for volume in each.get("volumes", [])]
    assert [source for source in mounted if not (DEPLOY / source).exists()] == ["nats"]
    config = DEPLOY / "prometheus/prometheus.yml"
    assert yaml.safe_load(config.read_text())["scrape_configs"][0]["dns_sd_configs"][0]["names"] == list(SERVICES)
    assert subprocess.run(["promtool", "check", "config", config], capture_output=True).returncode == 0


def test_the_action_checks_a_server_and_expands_nothing(tmp_path):
    step = yaml.safe_load((DEPLOY / "github-action/action.yml").read_text())["runs"]["steps"][-1]
    (tmp_path / "ghostlab").symlink_to(Path(sys.executable).parent.parent)
    server = shlex.join([sys.executable, str(ROOT / "docs/examples/reports/bookshop.py")])
    env = {
        "ARGUMENTS": f'--suite smoke\n--suite edge -- {server} "$(touch expanded)"',
        "REPORT_DIR": "my report",
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
    }
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], cwd=tmp_path, env=clean_environment(env))
    assert done.returncode == 1
    assert "<failure" in (tmp_path / "my report/junit.xml").read_text()
    assert "bookshop" in (tmp_path / "summary.md").read_text()
    assert not (tmp_path / "expanded").exists()
