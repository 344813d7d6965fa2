"""Faults in the metadata that ties a tool to its MCP Apps widget."""

from collections.abc import Iterator

from ghostlab_discovery.lint.registry import ListedTool
from ghostlab_formats.checks.finding_kinds import definitions as kinds
from ghostlab_formats.checks.finding_kinds.widgets import INVALID_UI_META
from ghostlab_formats.checks.findings import Finding, tool_place
from ghostlab_formats.parsing.loose_json import object_at, text_at
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.text.wording import some
from ghostlab_mcp.widgets import ui_resource

_AUDIENCES = ("model", "app")
_OF_THE_RESOURCE = ("csp", "permissions", "domain", "prefersBorder")


def check_tool(tool: ListedTool) -> Iterator[Finding]:
    place, meta = tool_place(tool.name), object_at(tool.definition, "_meta")
    uri, alias = ui_resource(tool.definition), text_at(meta, "openai/outputTemplate")
    if uri and alias and uri != alias:
        yield kinds.UI_ALIAS_MISMATCH.at(place, f"The widget is '{uri}', and its OpenAI alias is '{alias}'.")
    elif alias and not uri:
        yield kinds.OPENAI_ALIAS_ONLY.at(place, f"Only `openai/outputTemplate` names the widget '{alias}'.")
    elif uri and not alias:
        yield kinds.MISSING_OPENAI_ALIAS.at(place, f"The widget '{uri}' has no `openai/outputTemplate` alias.")
    if (widget := uri or alias) and widget not in tool.fetched_widgets and _is_not_served(widget, tool.inventory):
        message = f"The server has no resource '{widget}'."
        yield kinds.DANGLING_UI_RESOURCE.at(place, message, pointer="/_meta", uri=widget)
    visibility = object_at(meta, "ui").get("visibility", list(_AUDIENCES))
    if not (isinstance(visibility, list) and visibility and all(each in _AUDIENCES for each in visibility)):
        message = f"The visibility is {visibility!r}."
        yield kinds.UNKNOWN_UI_VISIBILITY.at(place, message, pointer="/_meta/ui/visibility")
    if problem := _settings_problem(meta.get("ui", {})):
        yield INVALID_UI_META.at(place, problem, pointer="/_meta/ui")


def _settings_problem(settings: object) -> str:
    if not isinstance(settings, dict):
        return "Its _meta.ui is not an object."
    if not isinstance(settings.get("resourceUri", ""), str):
        return "Its _meta.ui.resourceUri is not a string."
    misplaced = some(key for key in _OF_THE_RESOURCE if key in settings)
    return misplaced and f"Hosts read {misplaced} from the widget's resource, and not from its tool."


def _is_not_served(uri: str, inventory: Inventory) -> bool:
    """A server may leave its widgets out of its list of resources. Then only reading one can tell."""
    listed = [text_at(resource, "uri") for resource in inventory.resources]
    stems = [text_at(template, "uriTemplate").partition("{")[0] for template in inventory.resource_templates]
    if uri in listed or any(stem and uri.startswith(stem) for stem in stems):
        return False
    return any(each.startswith("ui://") for each in listed) or not (listed or "resources" in inventory.capabilities)
