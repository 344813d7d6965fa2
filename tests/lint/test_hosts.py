from pathlib import Path

import pytest

from ghostlab_discovery.lint import build_contract
from ghostlab_discovery.lint.hosts import host_limits
from ghostlab_discovery.pages.contract import contract_files
from ghostlab_formats.errors import UsageError
from ghostlab_formats.targets.host_limits import HostLimits
from support.definitions import TEXT, accusations, contract, inventory, tool, with_param

EITHER = {"anyOf": [{"required": ["isbn"]}, {"required": ["title"]}]}
LONG_NAME = "list_overdue_loans_for_branch_by_month"


@pytest.mark.parametrize(
    ("definition", "kind", "pointer", "hosts"),
    [
        (
            tool(params={"isbn": TEXT, "title": TEXT}, root=EITHER),
            "top_level_combinator",
            "/inputSchema/anyOf",
            {"claude": "refuses", "openai": "refuses", "vscode": "rewrites"},
        ),
        (
            with_param({"type": "array", "items": {"type": "array"}}),
            "array_without_items",
            "/inputSchema/properties/p/items",
            {"vscode": "refuses"},
        ),
        (tool("loans.list"), "unsupported_tool_name", "/name", {"claude": "refuses", "openai": "refuses"}),
        (tool("2nd_list"), "unsupported_tool_name", "/name", {"gemini": "refuses"}),
        (
            with_param({"$ref": "#/$defs/B"}, **{"$defs": {"B": TEXT}}),
            "host_unfriendly_schema",
            "/inputSchema/properties/p/$ref",
            {"gemini": "refuses", "gemini-classic": "refuses"},
        ),
        (
            tool(params={"loan[due]": TEXT}),
            "unsupported_property_name",
            "/inputSchema/properties/loan[due]",
            {"claude": "refuses"},
        ),
    ],
)
def test_a_finding_says_which_host_does_what_and_where(definition, kind, pointer, hosts):
    built = contract(definition)
    [finding] = [each for each in built.findings if each.severity != "info"]
    assert (finding.kind, finding.severity, finding.pointer) == (kind, "warning", pointer)
    assert finding.detail("hosts") == hosts
    assert {host: does for host, does in built.tools[0].hosts.items() if does != "accepts"} == hosts


def test_a_name_is_measured_with_the_hosts_prefix():
    assert accusations(tool(LONG_NAME)) == []
    [finding] = contract(tool(LONG_NAME), target_id="municipal-library-catalogue").findings
    assert finding.kind == "tool_name_too_long"
    assert finding.detail("hosts") == {"claude": "refuses", "cursor": "drops"}


def test_what_is_only_large_or_lossy_is_info():
    wordy = tool(description="Lists loans. " * 200, params={f"p{n}": TEXT for n in range(13)}, root={"if": {}})
    built = contract(wordy, *(tool(f"list_{n}") for n in range(100)))
    assert {(each.kind, each.severity) for each in built.findings} == {
        (kind, "info")
        for kind in ("description_truncated", "large_input_surface", "host_unfriendly_schema", "too_many_tools")
    }
    assert accusations(*(tool(f"list_{n}") for n in range(129))) == ["too_many_tools"]


def test_limits_can_be_overridden_added_and_switched():
    def objectors(definition, **overrides):
        limits = {host: HostLimits.model_validate(override) for host, override in overrides.items()}
        findings = build_contract(inventory(definition), host_limits=limits).findings
        return {host for each in findings if each.severity == "warning" for host in each.detail("hosts")}

    assert objectors(tool("a.list"), claude={"report": "off"}) == {"openai"}
    assert objectors(tool("a.list"), openai={"rules": {"name_pattern": {"reaction": "accepts"}}}) == {"claude"}
    assert objectors(tool(), openai={"rules": {"name_length": {"limit": 5}}}) == {"openai"}
    assert objectors(tool(), ours={"rules": {"name_length": {"limit": 5}}}) == {"ours"}
    assert objectors(tool(), **{"openai-strict": {"report": "warning"}}) == {"openai-strict"}
    with pytest.raises(UsageError, match="cluade"):
        objectors(tool(), cluade={"report": "off"})


def test_every_limit_has_a_source_and_a_date_and_is_in_the_manual():
    page = (Path(__file__).parents[2] / "docs/reference/hosts.md").read_text()
    hosts = {name: host for name, host in host_limits({}).items() if not host.by_hand}
    for name, host in hosts.items():
        assert host.as_of in page
        assert f"`{name}`" in page
        for check, rule in host.rules.items():
            assert rule.basis
            assert rule.source.startswith("https://")
            assert f"`{check}`" in page


def test_the_page_has_the_table_and_the_cost():
    built = contract(tool("loans.list"), tool(description="word " * 400))
    page = contract_files(built)["contract.md"]
    assert "| `loans.list` | refuses | refuses | accepts |" in page
    assert 500 < built.tools[1].estimated_tokens < 550
    assert f"about {built.estimated_tokens} tokens" in page
