"""The changes from one contract to another, in words."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from ghostlab._internal.diff.alternatives import TooComplexError
from ghostlab._internal.diff.schemas import Loss, losses
from ghostlab_formats.document import Document, JsonObject
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.reports.results import excerpt
from ghostlab_formats.targets.contract import Contract, Risk, ToolContract
from ghostlab_formats.targets.inventory import Inventory, input_schema

ContractChangeKind = Literal[
    "tool_removed",
    "input_narrowed",
    "output_widened",
    "risk_raised",
    "tool_added",
    "input_widened",
    "output_narrowed",
    "risk_lowered",
]
_BREAKING = ("tool_removed", "input_narrowed", "output_widened", "risk_raised")
_LONGEST_VALUE = 80


class ContractChange(Document):
    kind: ContractChangeKind
    breaking: bool
    tool: str
    path: str
    message: str


def read_contract(path: Path) -> Contract:
    """From a file or its folder. Ghostlab's contracts hold no schemas, but the inventory beside them does."""
    source = path / "contract.json" if path.is_dir() else path
    contract, inventory = read_document(source, Contract), source.with_name("inspect.json")
    if not has_schemas(contract) and source.name == "contract.json" and inventory.is_file():
        definitions = read_document(inventory, Inventory).tools_by_name()
        for tool in contract.tools:
            if definition := definitions.get(tool.name):
                output = definition.get("outputSchema")
                tool.input_schema = input_schema(definition)
                tool.output_schema = output if isinstance(output, dict) else None
    return contract


def has_schemas(contract: Contract) -> bool:
    return all(tool.input_schema is not None for tool in contract.tools)


def changes(old: Contract, new: Contract) -> list[ContractChange]:
    """Those that break come first."""
    before, after = old.tools_by_name(), new.tools_by_name()
    found = [_change("tool_removed", name, "The tool was removed.") for name in before if name not in after]
    for name, tool in after.items():
        found += _of_tool(before[name], tool) if name in before else [_change("tool_added", name, "The tool is new.")]
    return sorted(found, key=lambda change: not change.breaking)


def _change(kind: ContractChangeKind, tool: str, message: str, path: str = "") -> ContractChange:
    return ContractChange(kind=kind, breaking=kind in _BREAKING, tool=tool, path=path, message=message)


def _of_tool(old: ToolContract, new: ToolContract) -> Iterator[ContractChange]:
    name = new.name
    if old.input_schema is None or new.input_schema is None:
        yield from _of_schemas(name, "input", _from_names(old), _from_names(new))
    else:
        yield from _of_schemas(name, "input", old.input_schema, new.input_schema)
        if old.output_schema and new.output_schema:
            yield from _of_schemas(name, "output", old.output_schema, new.output_schema)
        elif old.output_schema:
            yield _change("output_widened", name, "`outputSchema` was removed.", "output")
        elif new.output_schema:
            yield _change("output_narrowed", name, "`outputSchema` is new.", "output")
    before, after = _hazards(old.risk), _hazards(new.risk)
    if gained := [each for each in after if each not in before]:
        yield _change("risk_raised", name, f"It now {' and '.join(gained)}.")
    if lost := [each for each in before if each not in after]:
        yield _change("risk_lowered", name, f"It no longer {' or '.join(lost)}.")


def _from_names(tool: ToolContract) -> JsonObject:
    names = tool.params.required + tool.params.optional
    return {"type": "object", "properties": dict.fromkeys(names, True), "required": tool.params.required}


def _hazards(risk: Risk) -> list[str]:
    hazards = {
        "may change state": not risk.read_only,
        "may destroy data": risk.destructive,
        "may do harm when repeated": not risk.read_only and not risk.idempotent,
        "reaches the open world": risk.open_world is True,
        **{f"asks for the credential '{param}'": True for param in risk.credential_params},
    }
    return [hazard for hazard, applies in hazards.items() if applies]


def _of_schemas(
    tool: str, side: Literal["input", "output"], old: JsonObject, new: JsonObject
) -> Iterator[ContractChange]:
    narrowed: ContractChangeKind = "input_narrowed" if side == "input" else "output_narrowed"
    widened: ContractChangeKind = "input_widened" if side == "input" else "output_widened"
    try:
        tightened, loosened = ([], []) if old == new else (losses(old, new), losses(new, old))
    except TooComplexError:
        message = "The schema changed, and has too many combinations to show that it is compatible."
        yield _change(narrowed if side == "input" else widened, tool, message, side)
        return
    found = [(narrowed, loss, _wording(loss, is_tighter_now=True)) for loss in tightened]
    found += [(widened, loss, _wording(loss, is_tighter_now=False)) for loss in loosened]
    told: dict[tuple[str, str], ContractChange] = {}
    for kind, loss, message in found:
        # A field that a result gains is harmless, unless the old schema ruled it out.
        is_harmless = kind == "output_widened" and (loss.keyword, loss.tighter) == ("property", "ignored")
        change = _change("output_narrowed" if is_harmless else kind, tool, message, side + loss.path)
        # A new required parameter, or a changed pattern, shows from both sides. The side that breaks tells it.
        key = (loss.path, "property" if loss.keyword == "required" and not loss.looser else loss.keyword)
        key = (key[0], message) if loss.keyword in ("type", "enum member") else key
        if key not in told or (change.breaking and not told[key].breaking):
            told[key] = change
    yield from told.values()


def _wording(loss: Loss, *, is_tighter_now: bool) -> str:
    match loss.keyword, is_tighter_now:
        case "type", _:
            return f"It {'can no longer' if is_tighter_now else 'can now'} be {' or '.join(loss.looser)}."
        case "enum member", _:
            return f"It {'can no longer' if is_tighter_now else 'can now'} be {_shown(loss.looser)[1:].rstrip(']')}."
        case "property", _:
            return "It was removed." if is_tighter_now else "It is new."
        case "required", True:
            return "It is now required." if loss.looser else "It is new, and required."
        case "required", False:
            return "It is no longer required." if loss.looser else "It was removed."
    before, after = (loss.looser, loss.tighter) if is_tighter_now else (loss.tighter, loss.looser)
    return f"`{loss.keyword}` went from {_shown(before)} to {_shown(after)}."


def _shown(value: Any) -> str:
    return "none" if value is None else excerpt(json.dumps(value, ensure_ascii=False), _LONGEST_VALUE)
