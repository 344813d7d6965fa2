import gc
import os
from contextlib import ExitStack

import hypothesis
import pytest

from ghostlab._internal.lab.embedded import embedded_connection, embedded_services
from ghostlab_client.lab import Lab
from ghostlab_runtime.logs import configure_logs
from ghostlab_runtime.run_store import RunStore
from ghostlab_runtime.work import Work
from support.commands import FORK_SERVERS, NO_ENGINE, TRUSTED_JUDGE, Cli, fork_servers
from support.containers import own_podman
from support.nats import open_bus
from support.scheduling import ByFileOrStack, turn_of
from support.stack import running_stack

configure_logs("warning")
os.environ.update(TRUSTED_JUDGE | NO_ENGINE)
# This check measures the machine.
hypothesis.settings.register_profile("patient", suppress_health_check=[hypothesis.HealthCheck.too_slow])
hypothesis.settings.load_profile("patient")


def pytest_configure(config):
    # As in the `ghostlab` command.
    gc.set_threshold(50_000, 10, 10)
    if not hasattr(config, "workerinput") and os.environ.get(FORK_SERVERS) != "":
        servers = ExitStack()
        config.add_cleanup(servers.close)
        os.environ[FORK_SERVERS] = servers.enter_context(fork_servers())


def pytest_xdist_make_scheduler(config, log):
    if config.option.dist != "loadfile":
        return None
    config.option.loadscopereorder = False
    return ByFileOrStack(config, log)


def pytest_collection_modifyitems(items):
    items.sort(key=turn_of)


def pytest_collection_finish():
    # A collection that walked every imported library would stall the event loop, and time-outs would fire.
    gc.freeze()


@pytest.fixture
async def work():
    """A handler's view of a lab in this process."""
    async with embedded_services() as services:
        yield Work(bus=services.bus, settings=services.settings, run_store=RunStore(services.bus, "test-run"))


@pytest.fixture
async def lab():
    async with embedded_connection() as connection:
        yield Lab(connection)


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """NATS and one process per service, shared by the tests that leave it as they found it."""
    with running_stack(tmp_path_factory.mktemp("stack"), "--allow-local") as running:
        yield running


@pytest.fixture(scope="session")
def podman():
    with own_podman() as engine:
        yield engine


@pytest.fixture(params=["embedded", "nats"])
def any_cli(request, tmp_path):
    return Cli(tmp_path, request.getfixturevalue("stack").env if request.param == "nats" else None)


@pytest.fixture(params=["in_process", "nats"])
async def bus(request, tmp_path):
    async with open_bus(request.param, tmp_path) as opened:
        yield opened
