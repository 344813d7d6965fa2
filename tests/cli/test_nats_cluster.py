"""How `ghostlab up` forms a cluster of which one node hears the others, and cannot answer."""

import asyncio
import json
import os
import signal
from dataclasses import replace

import pytest

from ghostlab_bus.jetstream.bus import NatsBus
from ghostlab_bus.jetstream.connection import NatsOptions
from ghostlab_cli.stack import supervisor
from ghostlab_cli.stack.layout import lay_out
from ghostlab_formats.errors import HarnessError
from support.sandboxes import eventually


class Cluster:
    """`nats-2` is mute at its next start if the file `mute` exists: its routes may carry no Raft message out."""

    def __init__(self, state):
        self.state = state
        layout = lay_out(state, 0, allow_local=False, replicas=1, nats_nodes=3)
        self.service = layout.services[0].env
        config = json.loads((state / "nats-2.conf").read_text())
        config["cluster"]["permissions"] = {"export": {"deny": ["$NRG.>"]}}
        (state / "mute.conf").write_text(json.dumps(config))
        first, second, third = layout.nats
        script = 'rm mute && exec "$0" --config mute.conf; exec "$0" "$@"'
        second = replace(second, argv=["sh", "-c", script, *second.argv])
        self.layout = replace(layout, nats=[first, second, third], services=[])

    def mute_once(self):
        (self.state / "mute").touch()

    @property
    def pid(self):
        return json.loads((self.state / "pids.json").read_text())["nats-2"]

    @property
    def starts(self):
        return (self.state / "logs/nats-2.log").read_text().count("Server is ready")

    async def connect(self):
        servers, user, password = (self.service[f"GHOSTLAB_NATS_{name}"] for name in ("URL", "USER", "PASSWORD"))
        return await NatsBus.connect(NatsOptions(servers=servers.split(","), user=user, password=password, replicas=3))


@pytest.fixture
def lab(tmp_path):
    with supervisor.exclusive(tmp_path) as lock:
        cluster = Cluster(tmp_path)
        cluster.mute_once()
        yield cluster, supervisor.StackSupervisor(tmp_path, lock).running(cluster.layout)


async def test_a_mute_node_is_restarted_at_the_start_and_after_a_crash(lab, monkeypatch, capsys):
    cluster, running = lab
    monkeypatch.setattr(supervisor, "_JOIN_SECONDS", (4, 30, 60))
    async with running:
        assert "nats-2 has not joined its cluster and is restarted" in capsys.readouterr().err
        bus = await cluster.connect()
        assert await bus.results.create("kept on three nodes", b"yes")
        await bus.close()

        before = cluster.starts
        cluster.mute_once()
        os.kill(cluster.pid, signal.SIGKILL)
        await eventually(lambda: cluster.starts >= before + 2)


async def test_a_node_that_never_joins_is_named(lab, monkeypatch):
    cluster, running = lab
    monkeypatch.setattr(supervisor, "_JOIN_SECONDS", (3,))
    with pytest.raises(HarnessError, match="did not join its cluster"):
        await asyncio.wait_for(running.__aenter__(), 120)
    assert json.loads((cluster.state / "pids.json").read_text()) == {}
