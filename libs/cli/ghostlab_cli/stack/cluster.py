"""Whether a NATS node takes part in its cluster, which its own health check does not tell.

A race at the start of NATS 2.10.23 to 2.10.29 can leave a node unable to send any Raft message. It hears the leader
and so calls itself healthy, but no stream can be placed on it and it never votes. Only a restart mends it.
"""

from collections.abc import Sequence
from contextlib import suppress

import httpx

from ghostlab_cli.stack.layout import Member

ACCEPTS_CLIENTS = "/healthz?js-enabled-only=true"


async def leader_has_heard(node: Member, nodes: Sequence[Member], within: float, http: httpx.AsyncClient) -> bool:
    """Whether the node leads the cluster, or the leader has had word from it in the last `within` seconds."""
    for asked in nodes:
        with suppress(httpx.TransportError):
            view = (await http.get(f"http://{asked.status_address}/jsz")).json().get("meta_cluster") or {}
            if view.get("leader") != asked.name:
                continue
            silences = {peer["name"]: peer["active"] / 1e9 for peer in view.get("replicas", [])}
            # A peer that was never heard has a silence of 0.
            if asked == node or 0 < silences.get(node.name, 0) < within:
                return True
    return False
