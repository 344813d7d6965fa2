"""A real Prometheus scrapes a running lab, and an OTLP receiver takes its traces."""

import json
import subprocess
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import httpx
import pytest
import yaml

from ghostlab_cli.stack import SERVICES
from support.commands import wait_until
from support.otlp import exported_spans, otlp_receiver
from support.paced_run import paced_run
from support.ports import free_port
from support.programs import ROOT
from support.stack import running_stack

ALERTS = ROOT / "deploy/prometheus/alerts.yaml"
QUERIES = [
    target["expr"].replace("$__rate_interval", "5m")
    for dashboard in sorted((ROOT / "deploy/grafana/dashboards").glob("*.json"))
    for panel in json.loads(dashboard.read_text())["panels"]
    for target in panel["targets"]
]


@contextmanager
def prometheus(folder, targets_file):
    scrape = {"job_name": "ghostlab", "file_sd_configs": [{"files": [str(targets_file)]}]}
    config = {"global": {"scrape_interval": "1s"}, "rule_files": [str(ALERTS)], "scrape_configs": [scrape]}
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=prometheus.yml", f"--web.listen-address={address}", "--storage.tsdb.path=data"]

    def query(expression):
        with suppress(httpx.TransportError, json.JSONDecodeError):
            answer = httpx.get(f"http://{address}/api/v1/query", params={"query": expression}, trust_env=False).json()
            assert answer["status"] == "success", answer
            return [float(series["value"][1]) for series in answer["data"]["result"]]
        return []

    with subprocess.Popen(["prometheus", *flags], cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            yield query
        finally:
            process.kill()


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    """Three conversations that pass, and a server that fails."""
    folder = tmp_path_factory.mktemp("observed")
    with (
        otlp_receiver() as (endpoint, exports),
        running_stack(folder / "lab", env={"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint}) as stack,
        prometheus(folder, stack.state / "prometheus-targets.json") as query,
        paced_run(folder, stack.env, cases=3) as run,
    ):
        run.allow(3)
        assert run.client.wait(240) == 0, run.output
        ended = time.time()
        # Each service is scraped at a moment of its own.
        wait_until(lambda: query(f"count(timestamp(ghostlab_service_info) > {ended})") == [len(SERVICES)])
        wait_until(lambda: query("sum(ghostlab_cases_total)") == [3])
        assert run.cli("check", "--", "python", ROOT / "docs/examples/reports/bookshop.py").returncode == 1
        yield SimpleNamespace(query=query, exports=exports)


@pytest.mark.parametrize("expression", QUERIES)
def test_every_dashboard_query_returns_data(observed, expression):
    assert wait_until(lambda: observed.query(expression), 60)


def test_the_counts_are_true(observed):
    assert observed.query("sum by (direction) (ghostlab_model_tokens_total{direction='input'})") == [3 * 2 * 100]
    assert observed.query("sum(ghostlab_model_cost_usd_total)")[0] > 0
    assert observed.query("sum(ghostlab_redeliveries_total)") == [0]


def test_only_a_missing_service_would_alert(observed):
    (group,) = yaml.safe_load(ALERTS.read_text())["groups"]
    rules = {rule["alert"]: rule["expr"] for rule in group["rules"] if rule["alert"] != "GhostlabQueueBacklog"}
    assert [name for name, expression in rules.items() if observed.query(expression)] == []
    without_judge = rules["GhostlabServiceMissing"].replace("_info", "_info{name!='judge'}")
    assert observed.query(without_judge) == [7]


def test_a_case_is_one_connected_trace_with_no_prompt_in_it(observed):
    def services_of_a_whole_trace():
        traces = defaultdict(dict)
        for span, service in exported_spans(observed.exports):
            traces[span.trace_id][span.span_id] = (span, service)
        for trace in traces.values():
            if [span.name for span, _ in trace.values() if span.parent_span_id not in trace] == ["case case-1"]:
                yield from {service for _, service in trace.values()}

    expected = {"gateway", "planner", "conversation", "sandbox-broker", "judge", "reporting"}
    wait_until(lambda: set(services_of_a_whole_trace()) == expected, 60)
    exported = b"".join(export.SerializeToString() for export in list(observed.exports))
    assert b"stock_get" in exported
    assert b"I am number" not in exported
    assert b"2 kg" not in exported
