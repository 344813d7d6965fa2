"""Tool definitions with nothing wrong in them but what a test puts there."""

from ghostlab_discovery.lint import build_contract
from ghostlab_formats.targets.inventory import Inventory

TEXT = {"type": "string", "description": "Some text."}


def tool(name="list_loans", params=None, required=(), *, read_only=True, root=None, **fields):
    schema = {"type": "object", "properties": params or {}, "required": list(required), **(root or {})}
    hints = {} if read_only is None else {"annotations": {"readOnlyHint": read_only}}
    description = "Does one well-described thing for a reader of the library."
    return {"name": name, "description": description, "inputSchema": schema, **hints, **fields}


def inventory(*tools, **fields):
    usual = {"target_id": "library", "transport": "stdio", "protocol_version": "2025-11-25"}
    return Inventory(tools=list(tools), **usual | fields)


def contract(*tools, **fields):
    return build_contract(inventory(*tools, **fields))


def accusations(*tools, **fields):
    """The kinds of the errors and warnings, in order of name."""
    return sorted(each.kind for each in contract(*tools, **fields).findings if each.severity != "info")


def with_param(schema, **root):
    return tool(params={"p": {"description": "A parameter."} | schema}, root=root)
