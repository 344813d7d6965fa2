"""`contract.json` and the page that goes with it."""

from collections.abc import Mapping

from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.targets.contract import Contract
from ghostlab_formats.targets.host_limits import Reaction
from ghostlab_formats.text import markdown
from ghostlab_formats.text.wording import count


def contract_files(contract: Contract) -> dict[str, str]:
    return {"contract.json": contract.to_json(), "contract.md": _page(contract)}


def _host_table(reactions: Mapping[str, Mapping[str, Reaction]]) -> str:
    """What each host does with each tool."""
    hosts = list(next(iter(reactions.values()), ()))
    rows = [(markdown.code(tool), *(row.get(host, "") for host in hosts)) for tool, row in reactions.items()]
    return markdown.table(("Tool", *hosts), rows) if hosts else ""


def _page(contract: Contract) -> str:
    counts = contract.counts
    offer = f"{count(counts.tools, 'tool')}, {count(counts.resources, 'resource')}, {count(counts.prompts, 'prompt')}."
    cost = f"The tool definitions add about {contract.estimated_tokens:,} tokens to each request (an estimate)."
    tools = [
        (markdown.code(tool.name), ", ".join(tool.risk.labels), ", ".join(tool.params.required), tool.estimated_tokens)
        for tool in contract.tools
    ]
    findings = markdown.table(("Severity", "Kind", "Where", "What", "Fix"), map(_finding_row, contract.findings))
    return markdown.page(
        f"Contract: {contract.mcp or contract.target_id}",
        markdown.line(offer, cost if contract.tools else ""),
        markdown.section("Findings", findings or "None."),
        markdown.section("Tools", markdown.table(("Tool", "Risk", "Required", "Tokens"), tools)),
        markdown.section("Hosts", _host_table({tool.name: tool.hosts for tool in contract.tools})),
    )


def _finding_row(finding: Finding) -> tuple[str, ...]:
    where = markdown.line(markdown.code(finding.place), markdown.code(finding.pointer) if finding.pointer else "")
    fix = finding.fix if finding.accepted is None else f"Accepted: {finding.accepted}"
    return finding.severity, markdown.code(finding.kind), where, finding.message, fix
