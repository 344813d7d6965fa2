import pytest

from support.commands import FORK_SERVERS
from support.network import own_network


@pytest.fixture(autouse=True)
def network(monkeypatch):
    """Also keeps labs that start at the same time from picking the same port."""
    monkeypatch.delenv(FORK_SERVERS, raising=False)  # A fork would run outside the namespace.
    with own_network() as made:
        yield made
