"""The chart on a real cluster, used from the command line."""

import base64
import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest
import yaml

from ghostlab_cli.stack import SERVICES
from support.cluster import kubectl, objects, restricted_namespace
from support.commands import Cli, wait_until
from support.conversations import GET_RICE, SILENT, scenario, script, write, write_dataset
from support.programs import ROOT, TIME_SERVER

pytestmark = [
    pytest.mark.cluster,
    pytest.mark.timeout(1800),
    pytest.mark.skipif(
        os.environ.get("TEST_SANDBOX_IMAGE") != "localhost/sandbox:test",
        reason="only the throwaway cluster holds the images of this checkout",
    ),
]

SMALL = {"requests": {"cpu": "10m", "memory": "64Mi"}}
VALUES = {
    "image": {"repository": "localhost/platform", "tag": "test", "pullPolicy": "Never"},
    "defaults": {"replicas": 1, "resources": SMALL},
    "drainSeconds": 5,
    "sandboxes": {"image": "localhost/sandbox:test"},
    # Debian's NATS is older than `sync_interval`.
    "nats": {"image": "localhost/nats:test", "syncInterval": "", "resources": SMALL, "storage": {"size": "1Gi"}},
}


def helm(*arguments):
    done = subprocess.run(["helm", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr + kubectl("get", "pods", "--all-namespaces")
    return done.stdout


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    (folder / "values.yaml").write_text(yaml.safe_dump(VALUES))
    with restricted_namespace() as namespace:

        def upgrade(*flags):
            chart = ["ghostlab", ROOT / "charts/ghostlab", "--namespace", namespace, "--values", folder / "values.yaml"]
            helm("upgrade", "--install", *chart, "--wait", "--timeout", "10m", *flags)

        def secret(name, key):
            (found,) = [each for each in objects("secrets", namespace) if each["metadata"]["name"] == name]
            return base64.b64decode(found["data"][key]).decode()

        upgrade()
        (folder / "ca.crt").write_text(secret("ghostlab-tls", "ca.crt"))
        env = {
            "GHOSTLAB_GATEWAY": f"ghostlab-gateway.{namespace}:50051",
            "GHOSTLAB_TOKEN": secret("ghostlab-tokens", "tokens"),
            "GHOSTLAB_CA_FILE": str(folder / "ca.crt"),
        }
        yield SimpleNamespace(namespace=namespace, env=env, upgrade=upgrade, secret=secret)
        helm("uninstall", "ghostlab", "--namespace", namespace)


@pytest.fixture
def cli(release, tmp_path):
    shutil.copytree(ROOT / "docs/examples", tmp_path, dirs_exist_ok=True)
    yield Cli(tmp_path, release.env)
    wait_until(lambda: not objects("pods", "ghostlab-sandboxes"), 200)


def test_helm_test_starts_a_sandbox(release):
    assert "kubernetes" in helm("test", "ghostlab", "--namespace", release.namespace, "--logs")


@pytest.mark.parametrize("way", ["image", "uploads"])
def test_a_server_reaches_the_cluster(cli, way):
    done = cli("check", "--job", f"cluster/{way}")
    assert (done.returncode, "Verdict: ready" in done.stdout) == (0, True), done
    (results,) = cli.cwd.rglob("results.json")
    assert '"kubernetes"' in results.read_text()


def test_a_hidden_scorer_runs_in_a_pod(cli):
    task = ["--task", "tasks/total/public/task.json", "--scorer", "tasks/total/private/scorer/scorer.json"]
    for candidate, total in (("solutions/total", 1.0), ("tasks/total/public/workspace", 0.5)):
        report = cli.cwd / f"scored-{total}/score-report.json"
        done = cli("scorer-run", *task, "--candidate", candidate, "--output", report, cwd=cli.cwd / "scorers")
        assert json.loads(report.read_text())["score_total"] == total, done
        assert json.loads(report.with_name("scorer-run.json").read_text())["isolation"]["backend"] == "kubernetes"


def test_what_needs_the_users_machine_is_refused(cli, release):
    for arguments, message in [
        (["--", TIME_SERVER], "as an image"),
        (["--job", "cluster/uploads", "--sandbox", "local"], "refuses the sandbox `local`"),
        (["http://127.0.0.1:9/mcp"], "may not connect"),
    ]:
        done = cli("check", *arguments)
        assert (done.returncode, message in done.stderr) == (2, True), done
    reader = {"GHOSTLAB_TOKEN": release.secret("ghostlab-tokens", "read-tokens")}
    assert cli("runs", env=reader).returncode == 0
    assert "read-only" in cli("check", "--job", "cluster/image", env=reader).stderr


def test_only_the_broker_has_rights_and_only_among_the_sandboxes(release):
    def may_create_pods(account, namespace):
        who = f"--as=system:serviceaccount:{release.namespace}:{account}"
        question = ["kubectl", "auth", "can-i", "create", "pods", who, "--namespace", namespace]
        return subprocess.run(question, capture_output=True).returncode == 0

    assert may_create_pods("ghostlab-sandbox-broker", "ghostlab-sandboxes")
    assert not may_create_pods("ghostlab-sandbox-broker", release.namespace)
    assert not may_create_pods("default", "ghostlab-sandboxes")
    with_token = [pod for pod in objects("pods", release.namespace) if pod["spec"]["automountServiceAccountToken"]]
    assert [pod["spec"]["containers"][0]["name"] for pod in with_token] == ["sandbox-broker"]


def test_a_run_completes_through_an_upgrade_and_the_loss_of_its_pods(cli, release):
    cases, log = 60, cli.cwd / "client.log"
    stories = [scenario(id=f"case-{number}", expected_outcome={"must_include": ["2 kg"]}) for number in range(cases)]
    arguments = [
        *("run-dataset", "--job", "cluster/uploads", "--dataset", write_dataset(cli.cwd / "dataset", stories)),
        *("--aut-runner", write(cli.cwd / "aut.json", script(GET_RICE))),
        *("--user-runner", write(cli.cwd / "user.json", SILENT)),
        *("--output-dir", "runs", "--concurrency", 1, "--strict"),
    ]

    def wait_for_one_more():
        before = log.read_text().count("  pass  ")
        wait_until(lambda: log.read_text().count("  pass  ") > before or client.poll() is not None, 400)
        assert client.poll() is None, log.read_text()

    with log.open("w") as output, cli.start(*arguments, stdout=output, stderr=output) as client:
        try:
            wait_for_one_more()
            release.upgrade("--set-string", "defaults.podAnnotations.revision=2")
            wait_for_one_more()
            for selector in (
                f"app.kubernetes.io/component in ({','.join(SERVICES)})",
                "apps.kubernetes.io/pod-index=0",
            ):
                kubectl("delete", "pods", "-n", release.namespace, "-l", selector, "--grace-period=1", "--wait=false")
            wait_for_one_more()
            kubectl("delete", "pods", "--namespace", "ghostlab-sandboxes", "--all", "--wait=false")
            assert client.wait(1000) == 0, log.read_text()
        finally:
            client.kill()
    (results,) = cli.cwd.glob("runs/*-summary/results.json")
    rows = [(row["case"], row["result"]["status"]) for row in json.loads(results.read_text())["results"]]
    assert rows == [(f"case-{number}", "pass") for number in range(cases)]
