"""An inventory becomes a contract."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from ghostlab_discovery.lint.checks import listing
from ghostlab_discovery.lint.directory_checks import ServerSubject
from ghostlab_discovery.lint.hosts import Hosts
from ghostlab_discovery.lint.published import listing_findings, listing_notes
from ghostlab_discovery.lint.registry import ListedTool, server_findings, tool_findings
from ghostlab_discovery.lint.schema_tree import Node
from ghostlab_discovery.lint.schemas import schema_findings
from ghostlab_formats.checks.findings import Finding, distinct, most_urgent_first
from ghostlab_formats.document import JsonObject, now_iso
from ghostlab_formats.parsing.loose_json import object_at, text_at
from ghostlab_formats.targets.apps import ResourceFacts
from ghostlab_formats.targets.contract import Contract, Counts, Params, ToolContract
from ghostlab_formats.targets.host_limits import HostLimits, weighed
from ghostlab_formats.targets.inventory import Inventory, input_schema
from ghostlab_formats.targets.target import Target
from ghostlab_mcp.risk import classify
from ghostlab_mcp.widgets import ui_resource

_BYTES_PER_TOKEN = 4


def build_contract(
    inventory: Inventory,
    extra_findings: Iterable[Finding] = (),
    host_limits: Mapping[str, HostLimits] | None = None,
    widgets: Sequence[ResourceFacts] = (),
    target: Target | None = None,
    *,
    redirected_to: Collection[str] | None = None,
    name_in_image: str | None = None,
) -> Contract:
    """`extra_findings` are those that came from talking to the server, as did the `widgets` and the last two."""
    hosts, server = Hosts(inventory, host_limits or {}), ServerSubject(target, widgets, redirected_to)
    fetched_widgets, published = {widget.uri for widget in widgets}, target.listing if target else None
    tools, findings = [], [*server_findings(inventory), *hosts.judge_server(server)]
    if published:
        findings += listing_findings(published, inventory, name_in_image)
    for name, definition in inventory.tools_by_name().items():
        tool = _describe(name, definition)
        in_schemas = list(schema_findings(name, definition, inventory.protocol_version))
        tool.hosts, at_hosts = hosts.judge(name, definition, in_schemas)
        tools.append(tool)
        listed = ListedTool(name, definition, tool.risk, inventory, fetched_widgets)
        findings += [*in_schemas, *at_hosts, *tool_findings(listed)]
    checklists, findings = hosts.checklists(server), distinct([*findings, *hosts.too_many(len(tools)), *extra_findings])
    findings = most_urgent_first(weighed(finding, checklists) for finding in findings)
    per_tool = Counter(finding.tool for finding in findings)
    for tool in tools:
        tool.findings = per_tool[tool.name]
    return Contract(
        generated_at=now_iso(),
        target_id=inventory.target_id,
        mcp=inventory.server_label,
        transport=inventory.transport,
        target_type="skill" if inventory.is_skill else None,
        counts=Counts(
            tools=len(tools),
            resources=len(inventory.resources),
            prompts=len(inventory.prompts),
            ui_tools=sum(tool.risk.produces_ui for tool in tools),
        ),
        tools=tools,
        findings=findings,
        checklists=checklists,
        notes=listing_notes(published, name_in_image) if published else [],
    )


def definition_findings(inventory: Inventory) -> Iterator[Finding]:
    """The faults that depend on the revision in which the definitions were listed."""
    yield from listing.check_server(inventory)
    for name, definition in inventory.tools_by_name().items():
        yield from schema_findings(name, definition, inventory.protocol_version)


def _describe(name: str, definition: JsonObject) -> ToolContract:
    root = Node(input_schema(definition), ())
    return ToolContract(
        name=name,
        title=text_at(definition, "title") or text_at(object_at(definition, "annotations"), "title") or None,
        description_chars=len(text_at(definition, "description")),
        params=Params(required=root.required, optional=[each for each in root.properties if each not in root.required]),
        risk=classify(definition),
        ui_resource=ui_resource(definition),
        estimated_tokens=_estimated_tokens(definition),
        input_schema=root.schema,
        output_schema=object_at(definition, "outputSchema") or None,
    )


def _estimated_tokens(definition: JsonObject) -> int:
    """Of the parts that hosts send to the model. Each provider has its own tokenizer, so this is a rule of thumb."""
    sent = [definition.get(key) for key in ("name", "description", "inputSchema")]
    return math.ceil(len(json.dumps(sent, ensure_ascii=False).encode(errors="replace")) / _BYTES_PER_TOKEN)
