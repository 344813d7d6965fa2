"""Which hold-ups of a pod are waited out. A mock API server gives the answers that Kubernetes' source gives."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from ghostlab_formats.errors import HarnessError
from ghostlab_formats.security.sandbox import SandboxConfig, SandboxNeed
from ghostlab_sandbox import lease
from ghostlab_sandbox_broker.backends import remote
from ghostlab_sandbox_broker.backends.base import SandboxRequest
from ghostlab_sandbox_broker.backends.kubernetes.backend import Kubernetes
from ghostlab_sandbox_broker.settings import BrokerSettings
from support.sandboxes import lab_work

CREATED, RUNNING = (201, ""), ("Running", "")
CONFLICT = (409, 'Operation cannot be fulfilled on resourcequotas "pods": the object has been modified')
NOT_COUNTED = (403, 'pods "a" is forbidden: status unknown for quota: pods, resources: pods')
IN_USE = (403, 'pods "a" is forbidden: exceeded quota: pods, requested: pods=1, used: pods=4, limited: pods=4')
TOO_SMALL = (403, 'pods "a" is forbidden: exceeded quota: pods, requested: cpu=2, used: cpu=0, limited: cpu=1')
THROTTLED = ("ErrImagePull", "pull QPS exceeded")
TIMED_OUT = ("ErrImagePull", "failed to do request: i/o timeout")
BACKING_OFF = ("ImagePullBackOff", 'Back-off pulling image "shop:1"')


class MockApi:
    """Gives each of `creations` and `states` in turn, and then the last again."""

    def __init__(self):
        self.creations, self.states, self.pod = [CREATED], [RUNNING], None
        pods = "/api/v1/namespaces/{namespace}/pods"
        self.app = web.Application()
        self.app.router.add_get(pods, self.list)
        self.app.router.add_post(pods, self.create)
        self.app.router.add_get(pods + "/{name}", self.read)
        self.app.router.add_delete(pods + "/{name}", self.delete)
        self.app.router.add_get(pods + "/{name}/exec", self.execute)

    async def list(self, _):
        return web.json_response({"items": []})

    async def create(self, request):
        status, message = next_of(self.creations)
        self.pod = None if message else await request.json()
        return web.json_response(self.pod or {"kind": "Status", "message": message}, status=status)

    async def read(self, _):
        if not self.pod:
            raise web.HTTPNotFound
        reason, message = next_of(self.states)
        container = {"name": "sandbox", "image": "shop:1", "imageID": "", "ready": False, "restartCount": 0}
        container["state"] = {"waiting": {"reason": reason, "message": message}}
        status = {"phase": "Running"} if reason == "Running" else {"phase": "Pending", "containerStatuses": [container]}
        return web.json_response(self.pod | {"status": status})

    async def delete(self, _):
        self.pod = None
        raise web.HTTPNotFound

    async def execute(self, request):
        socket = web.WebSocketResponse(protocols=["v4.channel.k8s.io"])
        await socket.prepare(request)
        async for _ in socket:
            pass
        return socket


def next_of(answers):
    return answers.pop(0) if len(answers) > 1 else answers[0]


@pytest.fixture
async def api(tmp_path, monkeypatch):
    mock = MockApi()
    async with TestServer(mock.app, host="127.0.0.1") as server:
        kubeconfig = {
            "current-context": "mock",
            "contexts": [{"name": "mock", "context": {"cluster": "mock"}}],
            "clusters": [{"name": "mock", "cluster": {"server": f"http://127.0.0.1:{server.port}"}}],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
        monkeypatch.setenv("GHOSTLAB_SANDBOX_BACKEND", "kubernetes")
        monkeypatch.setattr(remote, "POLL_SECONDS", 0.005)
        yield mock
    assert mock.pod is None


def need(**config):
    return SandboxNeed(config=SandboxConfig(backend="kubernetes", image="shop:1", **config))


async def refusal(**config):
    async with lab_work() as work:
        with pytest.raises(HarnessError) as raised:
            async with lease(work, need(**config)):
                pass
    return str(raised.value)


async def test_a_pod_starts_after_a_busy_quota_and_failed_pulls(api):
    api.creations = [CONFLICT, NOT_COUNTED, IN_USE, CONFLICT, CREATED]
    api.states = [THROTTLED, BACKING_OFF, ("RegistryUnavailable", "503"), TIMED_OUT, BACKING_OFF, RUNNING]
    backend = Kubernetes(BrokerSettings(), shared=True)
    async with backend.open(SandboxRequest(need())) as started:
        assert (started.image, api.creations, api.states) == ("shop:1", [CREATED], [RUNNING])
    await backend.close()


@pytest.mark.parametrize(
    ("creations", "states", "named"),
    [
        ([IN_USE, CONFLICT], [], CONFLICT[1]),
        ([CREATED], [THROTTLED, BACKING_OFF, TIMED_OUT, BACKING_OFF], f"cannot pull the image shop:1 ({TIMED_OUT[1]})"),
    ],
)
async def test_the_last_error_is_named_at_the_limit(api, creations, states, named):
    api.creations, api.states = creations, states
    message = await refusal(startup_timeout=3)
    assert "did not start within 3 s" in message and named in message


@pytest.mark.parametrize("answer", [TOO_SMALL, (409, 'pods "a" already exists')])
async def test_a_refusal_that_cannot_pass_is_final(api, answer):
    api.creations = [answer, CREATED]
    assert await refusal() == f"Kubernetes refused to start the pod: {answer[1]}"


@pytest.mark.parametrize(
    "state",
    [
        ("InvalidImageName", "couldn't parse image name"),
        ("ErrImageNeverPull", "is not present with pull policy of Never"),
        ("ErrImagePull", 'rpc error: code = NotFound desc = failed to resolve reference "shop:1": shop:1: not found'),
        ("ImagePullBackOff", 'Back-off pulling image "shop:1": ErrImagePull: reading manifest 1: manifest unknown'),
    ],
)
async def test_a_pull_that_cannot_pass_is_final(api, state):
    api.states = [THROTTLED, state, RUNNING]
    assert await refusal() == f"The sandbox's pod cannot pull the image shop:1 ({state[1]}). Correct sandbox.image."
