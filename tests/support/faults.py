"""The faults of `make chaos`, on a lab with three NATS nodes and two replicas of each service."""

import json
import os
import re
import signal
from collections import Counter
from collections.abc import Callable
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass

import httpx

from ghostlab_cli.stack import SERVICES

NODES = ["nats", "nats-2", "nats-3"]
SECONDS = 16
"""Longer than the four missed heartbeats after which work is given to another replica."""


class Cluster:
    def __init__(self, stack, network, http, client_pid):
        self._stack, self._network, self._http, self._client_pid = stack, network, http, client_pid
        self._nodes = {node: json.loads((stack.state / f"{node}.conf").read_text()) for node in NODES}
        targets = json.loads((stack.state / "prometheus-targets.json").read_text())
        self._status = {target["labels"]["member"]: target["targets"][0] for target in targets}
        self.replicas = list(self._status)

    def is_whole(self):
        with suppress(httpx.TransportError):
            urls = [f"http://{address}/readyz" for address in self._status.values()]
            urls += [f"http://{node['http']}/healthz" for node in self._nodes.values()]
            views = [self._http.get(f"http://{node['http']}/jsz").json() for node in self._nodes.values()]
            followers = [peer for view in views for peer in view.get("meta_cluster", {}).get("replicas", [])]
            heard = [peer for peer in followers if 0 < peer["active"] < 2e9]
            return len(heard) == 2 and all(self._http.get(url).is_success for url in urls)
        return False

    def busy_replica(self, service):
        """One that holds a work item, a client's call or a sandbox at this moment."""
        return next((name for name in replicas_of(service) if self._is_busy(service, name)), None)

    def busiest_node(self):
        ends = Counter(end.port for end in self._network.ends())
        return max(NODES, key=lambda node: ends[self._client_port(node)])

    def kill(self, names):
        for pid in self._pids(names):
            os.kill(pid, signal.SIGKILL)
        return nullcontext()

    @contextmanager
    def pause(self, name):
        (pid,) = self._pids([name])
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    def cut_nodes(self, nodes, others):
        routes = [_port(node["cluster"]["listen"]) for node in self._nodes.values()]
        return self._network.cut(self._pids(nodes), self._pids(others), routes)

    def cut_services(self, replicas, nodes):
        return self._network.cut(self._pids(replicas), self._pids(nodes), map(self._client_port, nodes))

    def _is_busy(self, service, name):
        if service in ("gateway", "sandbox-broker"):
            serving = self._network.listening_ports() - {_port(self._status[name])}
            pids = self._pids([name])
            return any(end.pid in pids and end.port in serving for end in self._network.ends())
        metrics = self._http.get(f"http://{self._status[name]}/metrics").text
        return float(re.search(r"^ghostlab_work_in_progress (.+)", metrics, re.MULTILINE)[1]) > 0

    def _client_port(self, node):
        return _port(self._nodes[node]["listen"])

    def _pids(self, names):
        pids = self._stack.pids | {"client": self._client_pid}
        return [pids[name] for name in names]


@dataclass(frozen=True)
class Fault:
    name: str
    strike: Callable
    """Takes the cluster and the busy replica of `service`, and gives a context in which the fault lasts."""
    service: str = "discovery"
    """Which must be at work. Discovery's is the only work that the test cannot hold still, apart from reporting's."""
    seconds: float | None = SECONDS
    """With None it lasts until all the work is done, which the rest of the lab must then manage alone."""


NO_FAULT = Fault("none", lambda *_: nullcontext(), seconds=0)


def all_faults():
    yield Fault("pause:client", lambda cluster, _: cluster.pause("client"))
    for service in SERVICES:
        yield Fault(f"kill:{service}", lambda cluster, _, name=service: cluster.kill(replicas_of(name)), service, 0)
        yield Fault(f"pause:{service}", Cluster.pause, service)
    for node in NODES:
        yield Fault(f"kill:{node}", lambda cluster, _, name=node: cluster.kill([name]), seconds=0)
    yield Fault("pause:nats", lambda cluster, _: cluster.pause(cluster.busiest_node()))
    yield Fault("cut:node-from-nodes", _isolate_a_node, seconds=None)
    yield Fault("cut:node-from-services", _hide_a_node, seconds=None)
    yield Fault("cut:one-link", lambda cluster, _: cluster.cut_nodes(NODES[:1], NODES[1:2]))
    yield Fault("cut:all-links", lambda cluster, _: cluster.cut_nodes(NODES, NODES))
    yield Fault("cut:busy-replicas", _cut_off_busy_replicas)
    yield Fault("cut:all-services", lambda cluster, _: cluster.cut_services(cluster.replicas, NODES))


def replicas_of(service):
    return [service, f"{service}-2"]


def _isolate_a_node(cluster, _):
    """It still answers the services' pings, so nothing tells them that it can store nothing."""
    return cluster.cut_nodes([cluster.busiest_node()], NODES)


def _hide_a_node(cluster, _):
    return cluster.cut_services(cluster.replicas, [cluster.busiest_node()])


def _cut_off_busy_replicas(cluster, _):
    """They work on, while the other replica of each service is given the same items."""
    return cluster.cut_services([cluster.busy_replica(service) or service for service in SERVICES], NODES)


def _port(address):
    return int(address.rpartition(":")[2])
