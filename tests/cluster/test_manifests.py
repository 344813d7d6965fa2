"""The parts of the chart that the test cluster cannot exercise, checked as manifests."""

import subprocess

import pytest
import yaml

from ghostlab_cli.stack import SERVICES
from ghostlab_runtime.handlers import queues_of
from support.programs import ROOT

pytestmark = pytest.mark.cluster


def template(*settings):
    flags = [word for setting in settings for word in ("--set", setting)]
    return subprocess.run(["helm", "template", "lab", ROOT / "charts/ghostlab", *flags], capture_output=True, text=True)


def manifests(kind, *settings):
    done = template(*settings)
    assert done.returncode == 0, done.stderr
    return {each["metadata"]["name"]: each for each in yaml.safe_load_all(done.stdout) if each and each["kind"] == kind}


def test_keda_scales_the_services_that_have_queues():
    settings = ("keda.enabled=true", "keda.prometheusUrl=http://prometheus:9090")
    scaled = {f"lab-{service}" for service in SERVICES if queues_of(service)}
    assert set(manifests("ScaledObject", *settings)) == scaled
    assert {
        name for name, each in manifests("Deployment", *settings).items() if "replicas" not in each["spec"]
    } == scaled


def test_network_policies_close_the_sandboxes_and_nats():
    policies = manifests("NetworkPolicy")
    assert policies["deny-all"]["metadata"]["namespace"] == "lab-sandboxes"
    assert policies["deny-all"]["spec"] == {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    assert "public-addresses" not in policies
    clients = policies["lab-nats"]["spec"]["ingress"][0]["from"][0]["podSelector"]["matchLabels"]
    for deployment in manifests("Deployment").values():
        assert clients.items() <= deployment["spec"]["template"]["metadata"]["labels"].items()
    assert "public-addresses" in manifests("NetworkPolicy", "sandboxes.allowNetwork=true")


def test_the_service_monitor_selects_the_metrics_service():
    selector = manifests("ServiceMonitor", "serviceMonitor.enabled=true")["lab"]["spec"]["selector"]["matchLabels"]
    assert selector == manifests("Service")["lab-metrics"]["metadata"]["labels"]


def test_model_keys_reach_neither_the_gateway_nor_the_broker():
    holders = {name for name, each in manifests("Deployment", "secrets.models=keys").items() if "keys" in str(each)}
    assert holders == {"lab-planner", "lab-conversation", "lab-judge", "lab-reporting"}


def test_an_external_nats_replaces_ours():
    settings = ("nats.externalUrls={nats://bus:4222}", "nats.existingSecret=bus")
    assert manifests("StatefulSet", *settings) == {}
    assert "nats://bus:4222" in str(manifests("Deployment", *settings)["lab-judge"])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("nats.replicas=2", "/nats/replicas"),
        ("services.jugde.replicas=1", "jugde"),
        ("nats.externalUrls={nats://bus:4222}", "nats.existingSecret"),
        ("sandboxes.namespace=default", "must not be the release's own"),
        ("keda.enabled=true", "keda.prometheusUrl"),
    ],
)
def test_bad_values_are_refused(setting, message):
    done = template(setting)
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr
