"""How an agent that runs as a program reaches its servers: only through the recording proxies."""

from contextlib import AsyncExitStack

from ghostlab_conversation.toolbox import Toolbox
from ghostlab_formats.document import JsonObject, json_text
from ghostlab_formats.security.sandbox import SANDBOX_ROOT
from ghostlab_sandbox import Sandbox
from ghostlab_wire.v1.conversation import Subject

CONFIG_FILE = "target.mcp.json"
_FOLDER = f"{SANDBOX_ROOT}/.cache/ghostlab"


def config_path(subject: Subject) -> str:
    """The file that REHEARSAL_MCP_CONFIG names."""
    if subject.kind == "skill" and subject.skills:
        return subject.skills[0].path
    return f"{_FOLDER}/{CONFIG_FILE if subject.kind == 'mcp' else 'agent.json'}"


async def serve_urls(toolbox: Toolbox, sandbox: Sandbox, stack: AsyncExitStack) -> dict[str, str]:
    from ghostlab_mcp.proxy.serving import serve_http  # aiohttp is slow to import.

    return {
        name: await stack.enter_async_context(serve_http(proxy, sandbox)) for name, proxy in toolbox.proxies.items()
    }


async def write_config(
    subject: Subject, toolbox: Toolbox, urls: dict[str, str], sandbox: Sandbox, stack: AsyncExitStack
) -> str:
    """Describes each server by the transport that it has, which is the one that its agent can be expected to speak."""
    from ghostlab_mcp.proxy.serving import serve_stdio

    servers: dict[str, JsonObject] = {name: {"type": "http", "url": url} for name, url in urls.items()}
    for name, proxy in toolbox.proxies.items():
        if proxy.probe.target.transport == "stdio":
            program, *arguments = await stack.enter_async_context(serve_stdio(proxy, sandbox))
            servers[name] = {"command": program, "args": arguments, "env": {}}
    if subject.kind != "skill" or not subject.skills:
        config = _agent_config(subject, servers, sandbox) if subject.kind == "agent" else {}
        await sandbox.put_files({config_path(subject): json_text(config | {"mcpServers": servers})})
    return config_path(subject)


def _agent_config(subject: Subject, servers: dict[str, JsonObject], sandbox: Sandbox) -> JsonObject:
    """The agent's definition with the proxies in place of its servers, whose credentials it must not see."""
    mcps = [
        {"id": name, "transport": "streamable-http" if "url" in entry else "stdio", "connection": entry}
        for name, entry in servers.items()
    ]
    skills = [{"path": sandbox.path(skill.path)} for skill in subject.skills]
    return subject.definition | {"inputs": subject.definition.get("inputs", {}) | {"mcps": mcps, "skills": skills}}
