"""What the broker grants, and what it refuses."""

import asyncio
from typing import get_args

import pytest
import yaml

from ghostlab_formats.errors import HarnessError, InterruptedWorkError, UsageError
from ghostlab_formats.security.sandbox import Guarantee, Program, SandboxConfig, SandboxNeed, Staged
from ghostlab_sandbox import lease, lease_all
from ghostlab_sandbox_broker.capacity import Capacity
from ghostlab_sandbox_broker.settings import BrokerSettings
from support.programs import ROOT
from support.sandboxes import Sleeper, eventually, lab_work, sh


async def start(work, require=(), **config):
    async with lease(work, SandboxNeed(config=SandboxConfig(**config), require=list(require))):
        pass


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"backend": "local"}, "does not run programs without a sandbox"),
        ({"network": "enabled"}, "GHOSTLAB_SANDBOX_ALLOW_NETWORK"),
        ({"allowed_hosts": ["api.example.com"]}, "may not connect to https://api.example.com"),
        ({"keep": True}, "nobody could reach a kept sandbox"),
        ({"cpu": 0.5}, "cannot guarantee `cpu_limit`"),
        ({"memory": "1Gi", "require": ["memory_limit"]}, "cannot guarantee `memory_limit`"),
        ({"backend": "bubblewrap", "image": "app:1"}, "not the image app:1"),
        ({"backend": "bubblewrap", "providers": ["openai"]}, "sandbox.providers needs the openshell backend"),
    ],
)
async def test_a_shared_lab_refuses_with_the_reason(fields, message):
    async with lab_work(shared=True, allow_local=False) as work:
        with pytest.raises(UsageError, match=message):
            await start(work, **fields)


async def test_a_shared_lab_shows_none_of_its_own_files(tmp_path):
    (tmp_path / "operators").write_text("private")
    program = sh('cat "$1"', tmp_path / "operators")
    need = SandboxNeed(config=SandboxConfig(staged=Staged(cwd=str(tmp_path))), programs=[program])
    async with lab_work(shared=True) as work, lease(work, need) as sandbox:
        assert "No such file" in (await sandbox.run(program)).stderr


async def test_only_a_server_may_be_a_container_engine(work):
    with pytest.raises(UsageError, match=r"docker cannot start containers.*--sandbox local"):
        async with lease(work, SandboxNeed(programs=[Program(argv=["docker", "run", "app"])])):
            pass


@pytest.mark.parametrize("host", ["https://example.com", "example.com?*", "*", "example.com/path"])
def test_an_allowed_host_is_only_a_host(host):
    with pytest.raises(ValueError, match="is not a host"):
        SandboxConfig(allowed_hosts=[host])


async def test_auto_never_falls_back_to_local(work, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(HarnessError, match="apt install bubblewrap"):
        await start(work)


async def test_cases_that_need_two_sandboxes_do_not_deadlock_a_full_broker(work, monkeypatch):
    monkeypatch.setenv("GHOSTLAB_SANDBOX_CAPACITY", "3")
    open_now = []

    async def case():
        async with lease_all(work, [SandboxNeed()] * 2) as sandboxes:
            open_now.append(sandboxes)
            await sandboxes[1].run(sh("true"))
            open_now.remove(sandboxes)
            return len(open_now)

    assert await asyncio.gather(case(), case(), case()) == [0, 0, 0]
    with pytest.raises(UsageError, match="needs 4 sandboxes at once"):
        async with lease_all(work, [SandboxNeed()] * 4):
            pass


async def test_a_caller_waits_for_a_broker_that_is_restarting(work, monkeypatch):
    request, outages = work.bus.request, [TimeoutError(), InterruptedWorkError("no responder")]

    async def unsteady(*arguments):
        if outages:
            raise outages.pop()
        return await request(*arguments)

    monkeypatch.setattr(work.bus, "request", unsteady)
    async with lease(work, SandboxNeed()) as sandbox:
        assert (await sandbox.run(sh("echo back"))).stdout == "back\n"


def test_the_manual_has_a_valid_example_and_every_setting_and_guarantee():
    manual = (ROOT / "docs/reference/sandboxes.md").read_text()
    example = yaml.safe_load(manual.split("```yaml")[1].split("```")[0])
    assert SandboxConfig(**example["sandbox"]).memory_bytes == 512 * 1024**2
    names = [*map(str.upper, BrokerSettings.model_fields), *get_args(Guarantee)]
    assert [name for name in names if f"`{name}`" not in manual] == []


async def test_a_token_works_once_and_expires_unused():
    capacity = Capacity(1, token_seconds=0.01)
    (forgotten,) = await capacity.grant(1, 60)
    (token,) = await capacity.grant(1, 60)
    with capacity.redeemed(token):
        assert await capacity.grant(1, 0.05) == []
        for spent in (forgotten, token):
            with pytest.raises(InterruptedWorkError), capacity.redeemed(spent):
                pass


async def test_a_cancelled_caller_leaves_no_process(work):
    sleeper = Sleeper()

    async def case():
        async with lease(work, SandboxNeed()) as sandbox:
            await sandbox.run(sh(f"{sleeper.command}; sleep 600"), timeout=None)

    task = asyncio.create_task(case())
    await eventually(lambda: sleeper.is_alive)
    task.cancel()
    await asyncio.wait([task])
    assert not sleeper.is_alive
