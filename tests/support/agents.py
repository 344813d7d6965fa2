"""The agent CLIs that `make test-agents` installs, in sandboxes that reach nothing but the lab's proxies."""

from contextlib import asynccontextmanager

from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_mcp.proxy import RecordingProxy
from ghostlab_mcp.proxy.serving import serve_http
from ghostlab_models import sandbox_needed
from ghostlab_models.agents import AgentSetup, open_agent
from ghostlab_sandbox import lease
from support.programs import ROOT
from support.targets import probing, server_command, stdio_target

LIBRARY = server_command("sdk_library", "stdio")


def runtime_of(backend, **settings):
    program = str(ROOT / ".tools/agents/node_modules/.bin" / backend)
    return {"backend": backend, "model": "scripted", f"{backend}_bin": program, "timeout_seconds": 240} | settings


def choice_of(backend, scripted, api=None, **settings):
    runtime = AgentRuntime.model_validate(runtime_of(backend, **settings))
    return ModelChoice(
        backend=backend,
        model=runtime.model,
        runtime=runtime,
        provider=scripted.provider(api or ("anthropic" if backend == "claude" else "openai")),
        sandbox=SandboxConfig(backend="bubblewrap"),
        timeout_seconds=runtime.timeout_seconds,
    )


@asynccontextmanager
async def agent_of(work, choice, role="agent", files=None, **briefing):
    async with lease(work, sandbox_needed(choice)) as sandbox:
        await sandbox.put_files(files or {})
        async with open_agent(work, choice, role, sandbox, AgentSetup(**briefing)) as agent:
            agent.sandbox = sandbox
            yield agent


@asynccontextmanager
async def librarian(work, choice, role="agent", name="library", **briefing):
    """An agent with a server that counts loans in its memory, and the proxy between the two."""
    async with probing(work, stdio_target(LIBRARY)) as probe, lease(work, sandbox_needed(choice)) as sandbox:
        proxy = RecordingProxy(probe)
        async with (
            serve_http(proxy, sandbox) as url,
            open_agent(work, choice, role, sandbox, AgentSetup(servers={name: url}, **briefing)) as agent,
        ):
            yield agent, proxy
