"""What can be learned of widgets with no browser: whether they can be read, and what they declare."""

from collections.abc import Iterator

from ghostlab_discovery.values.words import words
from ghostlab_formats.checks.finding_kinds import widgets as kinds
from ghostlab_formats.checks.finding_kinds.definitions import DANGLING_UI_RESOURCE
from ghostlab_formats.checks.findings import Finding, tool_place
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.loose_json import as_object
from ghostlab_formats.targets.apps import AppsProbe, ProbedWidget
from ghostlab_formats.targets.inventory import Inventory, input_schema
from ghostlab_formats.text.wording import some
from ghostlab_mcp.apps.resource import MIME_TYPE, WidgetResource, fetch_widget
from ghostlab_mcp.probe import Probe
from ghostlab_mcp.widgets import ui_resource


def widget_uris(inventory: Inventory, tool: str | None = None) -> dict[str, str]:
    """By the name of their tool: all of them, or that of the tool which the user named."""
    uris = {name: uri for name, definition in inventory.tools_by_name().items() if (uri := ui_resource(definition))}
    if tool is not None and tool not in uris:
        choices = f"These have one: {some(uris, 20)}." if uris else "None of its tools has one."
        raise UsageError(f"--tool: the server has no tool '{tool}' with a widget. {choices}")
    return uris if tool is None else {tool: uris[tool]}


async def probe_widgets(probe: Probe, inventory: Inventory, tool: str | None = None) -> AppsProbe:
    definitions, resources, widgets = inventory.tools_by_name(), {}, []
    for name, uri in widget_uris(inventory, tool).items():
        if uri not in resources:
            resources[uri] = await fetch_widget(probe, uri, inventory.resources)
        resource = resources[uri]
        found = [*resource_findings(resource), *_media_findings(name, definitions[name], resource)]
        widgets.append(ProbedWidget(tool=name, resource_uri=uri, resource=resource.facts(), diagnostics=found))
    return AppsProbe(target_id=inventory.target_id, ui_resources=widgets)


def contract_findings(probed: AppsProbe, inventory: Inventory) -> Iterator[Finding]:
    """In a contract, a widget that is neither readable nor listed is its tool's dangling reference."""
    listed = [resource.get("uri") for resource in inventory.resources]
    for widget in probed.ui_resources:
        is_unreadable = any(finding.kind == kinds.RESOURCE_UNFETCHABLE.name for finding in widget.diagnostics)
        if is_unreadable and widget.resource_uri not in listed:
            message = f"The server has no resource '{widget.resource_uri}': {widget.resource.fetch_error}"
            details = {"pointer": "/_meta", "uri": widget.resource_uri, "frames": widget.diagnostics[0].frames}
            yield DANGLING_UI_RESOURCE.at(tool_place(widget.tool), message, **details)
        else:
            yield from widget.diagnostics


def resource_findings(resource: WidgetResource) -> Iterator[Finding]:
    place, facts = f"resource:{resource.uri}", resource.facts()
    if resource.not_served:
        return
    if resource.error is not None:
        yield kinds.RESOURCE_UNFETCHABLE.at(place, f"It cannot be read: {resource.error}", frames=resource.frames)
    elif not facts.renderable:
        yield kinds.RESOURCE_EMPTY.at(place, "It was read, and holds no HTML.")
    elif not facts.is_mcp_app:
        message = f"Its MIME type is {resource.mime_type or 'missing'}, and must be {MIME_TYPE}."
        yield kinds.RESOURCE_NOT_MCP_APP.at(place, message)
    elif not resource.uri.startswith("ui://"):
        yield kinds.RESOURCE_NOT_MCP_APP.at(place, "Its URI does not start with ui://.")
    if invalid := resource.invalid_settings:
        yield kinds.INVALID_UI_META.at(place, f"Hosts cannot read this in its _meta.ui: {some(invalid)}.")
    if invalid := resource.invalid_csp_entries:
        yield kinds.INVALID_CSP_DOMAIN.at(place, f"Left out of its CSP: {some(invalid)}.")


def _media_findings(name: str, tool: JsonObject, resource: WidgetResource) -> Iterator[Finding]:
    params = [param for param in as_object(input_schema(tool).get("properties")) if {"url", "urls"} & set(words(param))]
    if params and resource.html and not any(resource.csp.values()):
        message = f"The widget cannot load what {some(params)} points to."
        yield kinds.CSP_BLOCKS_REMOTE_MEDIA.at(tool_place(name), message, media_params=params)
