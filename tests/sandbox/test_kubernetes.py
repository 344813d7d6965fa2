import asyncio
import secrets

import pytest

from ghostlab_formats.errors import HarnessError, InterruptedWorkError
from support.cluster import kubectl, objects
from support.commands import wait_until
from support.sandboxes import eventually, python, sh

pytestmark = [pytest.mark.cluster, pytest.mark.parametrize("place", ["kubernetes"], indirect=True)]


@pytest.fixture
def namespace(place):
    return place.env["GHOSTLAB_SANDBOX_NAMESPACE"]


async def refusal(place, **config):
    with pytest.raises(HarnessError) as raised:
        async with place.lease(**config):
            pass
    await eventually(lambda: not place.remaining())
    return str(raised.value)


async def test_a_pod_has_a_deadline_and_no_token(place, namespace):
    async with place.lease(cpu="250m") as sandbox:
        (pod,) = objects("pods", namespace)
        done = await sandbox.run(sh("id -u; ls /var/run/secrets/kubernetes.io"))
    assert int(done.stdout) > 0 and "No such file" in done.stderr
    assert pod["spec"]["activeDeadlineSeconds"] == 4 * 3600
    assert pod["spec"]["containers"][0]["resources"]["limits"] == {"cpu": "250m", "memory": "1Gi"}


async def test_an_image_whose_registry_never_answers_is_named_at_the_limit(place):
    message = await refusal(place, image="localhost/absent:1", startup_timeout=30)
    assert "within 30 s" in message and "cannot pull the image localhost/absent:1" in message


async def test_an_invalid_image_name_is_not_waited_for(place):
    assert "Correct sandbox.image" in await refusal(place, image="localhost/UPPER:1")


async def test_an_unschedulable_pod_says_what_is_lacking(place):
    message = await refusal(place, cpu=4000, startup_timeout=15)
    assert "unschedulable" in message and "Insufficient cpu" in message


async def test_a_quota_that_can_never_be_met_is_named(place, namespace):
    kubectl("create", "quota", "small", "--hard", "limits.memory=100Mi", "--namespace", namespace)
    kubectl("wait", "quota/small", "--for=jsonpath={.status.used}", "--namespace", namespace)
    assert "exceeded quota: small" in await refusal(place)


async def test_the_runtime_class_is_asked_for(place, monkeypatch):
    monkeypatch.setenv("GHOSTLAB_SANDBOX_RUNTIME_CLASS", "absent")
    assert 'RuntimeClass "absent" not found' in await refusal(place)


async def test_a_pod_with_too_little_memory_says_so(place):
    with pytest.raises(HarnessError, match="ran out of memory"):
        async with place.lease(memory="16Mi") as sandbox:
            for _ in range(20):  # No process can give this memory back, so the kernel comes to the pod's own.
                await sandbox.put_files({f"/dev/shm/{secrets.token_hex()}": bytes(2_000_000)})


async def test_a_deleted_pod_interrupts_the_work(place, namespace):
    async with place.lease() as sandbox:
        cat = await sandbox.spawn(sh("cat"))
        kubectl("delete", "pod", sandbox.record.name, "--namespace", namespace, "--wait=false")
        with pytest.raises(InterruptedWorkError):
            await cat.readline()


async def test_a_pod_deleted_before_it_runs_interrupts_the_work(place, namespace):
    async def lease_what_no_node_has():
        async with place.lease(cpu=10_000):
            pass

    leasing = asyncio.create_task(lease_what_no_node_has())
    await asyncio.to_thread(wait_until, place.remaining)
    kubectl("delete", "pods", "--all", "--namespace", namespace, "--wait=false")
    with pytest.raises(InterruptedWorkError):
        await leasing


async def test_a_pod_may_have_the_network(place):
    async with place.lease(network="enabled") as sandbox:
        assert (await sandbox.run(python("import socket; socket.create_server(('127.0.0.1', 0))"))).exit_code == 0
        assert "no_network" not in sandbox.record.guarantees


async def test_a_kept_pod_stays_until_it_expires(place, namespace, monkeypatch):
    monkeypatch.setenv("GHOSTLAB_SANDBOX_SWEEP_SECONDS", "1")
    async with place.lease(keep=True) as sandbox:
        await sandbox.put_files({"kept": "still here"})
    name = sandbox.record.name
    assert kubectl("exec", name, "--namespace", namespace, "--", "cat", "/sandbox/kept") == "still here"
    kubectl("label", "pod", name, "ghostlab-expires=1", "--overwrite", "--namespace", namespace)
    await eventually(lambda: not place.remaining())
