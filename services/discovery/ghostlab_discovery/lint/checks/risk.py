"""What a tool's definition leaves unsaid, or says wrongly, about its effects."""

from collections.abc import Iterator

from ghostlab_discovery.lint.registry import ListedTool
from ghostlab_formats.checks.finding_kinds import definitions as kinds
from ghostlab_formats.checks.findings import Finding, tool_place
from ghostlab_formats.parsing.loose_json import object_at
from ghostlab_mcp.risk import destroying_verb


def check_tool(tool: ListedTool) -> Iterator[Finding]:
    place, risk = tool_place(tool.name), tool.risk
    is_declared = "destructiveHint" in object_at(tool.definition, "annotations")
    if risk.contradiction:
        yield kinds.MISLEADING_ANNOTATION.at(place, risk.contradiction, pointer="/annotations")
    elif (verb := destroying_verb(tool.name)) and risk.destructive and not is_declared:
        yield kinds.UNDECLARED_DESTRUCTIVE.at(place, f"The name says '{verb}', and there is no `destructiveHint`.")
    if risk.read_only is None:
        yield kinds.UNCLASSIFIABLE_MUTATION.at(place, "Nothing says whether the tool changes anything.")
    if risk.credential_params:
        message = f"The model is asked for a credential: {', '.join(risk.credential_params)}."
        yield kinds.CREDENTIAL_IN_ARGUMENTS.at(place, message, params=risk.credential_params)
