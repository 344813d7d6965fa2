"""The judge of a scorer package: its pinned model, its prompt, and the proof that it asks for no tools."""

import re
from pathlib import Path
from typing import Literal

from pydantic import Field

from ghostlab._internal.inputs.models import BACKENDS, cli_model, require_model
from ghostlab._internal.inputs.participants import ParticipantResolver
from ghostlab_formats.agents.clis import CliBackend
from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.conversations.scenario import Text
from ghostlab_formats.document import Document, JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.json_schemas import read_schema
from ghostlab_formats.parsing.reader import read_document, read_text
from ghostlab_formats.scoring.scorer import JudgeSection
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_wire.v1.judge import ResidualJudge

_OPENCODES_API_MODEL = re.compile(r"^(openai|anthropic)/")


class _Tools(Document):
    bash: Literal[False]
    webfetch: Literal[False]


class _Permission(Document):
    bash: Literal["deny"]
    edit: Literal["deny"]
    external_directory: Literal["deny"]


class _Runtime(Document):
    backend: CliBackend = "opencode"
    model: Text
    tools: _Tools
    permission: _Permission
    timeout_seconds: float = Field(default=600, gt=0)
    instructions: list[str] = Field(default_factory=list)
    provider: JsonObject | None = None


class _JudgeAgent(Document):
    """The keys of an agent file that a judge may have. Servers, skills and uploads would let it see or do more."""

    instructions: str = ""
    runtime: _Runtime
    sandbox: SandboxConfig = Field(default_factory=SandboxConfig)


async def residual_judge(section: JudgeSection, manifest: Path, resolver: ParticipantResolver) -> ResidualJudge:
    def located(path: str, key: str, start: Path = manifest.parent) -> Path:
        inside = re.sub(r"^/scorer/|^/(?=fixtures/)", "", path)
        found = (start if inside == path else manifest.parent) / inside
        if not found.resolve().is_relative_to(manifest.parent.resolve()):
            raise UsageError(f"{manifest}: `{key}` names {path}, which is outside the package. Move the file into it.")
        return found

    config = located(section.agent_config, "judge.agent_config")
    agent = read_document(config, _JudgeAgent)
    files = [located(path, "runtime.instructions", config.parent) for path in agent.runtime.instructions]
    texts = [agent.instructions, *map(read_text, [*files, located(section.prompt, "judge.prompt")])]
    schema = read_schema(located(section.output_schema, "judge.output_schema")) if section.output_schema else None
    return ResidualJudge(
        model=await _model(agent, resolver),
        criteria=section.criteria,
        prompt="\n\n".join(filter(None, texts)),
        output_schema=schema,
    )


async def _model(agent: _JudgeAgent, resolver: ParticipantResolver) -> ModelChoice:
    """With no tools, OpenCode adds nothing to a provider's API, which is then asked directly."""
    runtime, name = agent.runtime, resolver.model or agent.runtime.model
    sandbox = SandboxConfig.model_validate(agent.sandbox.model_dump(include={"image", "providers", "allowed_hosts"}))
    if runtime.backend == "opencode" and not (sandbox.providers or runtime.provider):
        name = _OPENCODES_API_MODEL.sub(r"\1:", name)
    if resolver.llm_backend or name.partition(":")[0] in BACKENDS:
        choice = require_model(await resolver.choose(name, sandbox), "The scorer's judge")
        return choice.model_copy(update={"timeout_seconds": runtime.timeout_seconds})
    settings = runtime.model_dump(include={"backend", "timeout_seconds", "provider"}, exclude_none=True)
    cli = AgentRuntime.model_validate(settings | {"model": name})
    return cli_model(resolver.secrets, cli, sandbox=await resolver.staged(sandbox), budget=resolver.budget)
