"""The files of `apps-probe` and `apps-render`."""

from collections.abc import Iterable

from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import canonical
from ghostlab_formats.targets.apps import AppsProbe, AppsRender, ProbedWidget
from ghostlab_formats.text import markdown


def apps_probe_files(probe: AppsProbe) -> dict[str, str]:
    widgets = markdown.table(
        ("Tool", "Resource", "MIME type", "Characters", "CSP"), map(_widget_row, probe.ui_resources)
    )
    page = markdown.page(f"Widgets of {probe.target_id}", widgets or "No tool has a widget.", _findings(probe.findings))
    return {"apps-probe.json": probe.to_json(), "apps-probe.md": page}


def apps_render_files(render: AppsRender) -> dict[str, str]:
    bridge = render.host_bridge_transcript
    assertions = [(each.name, _mark(each.passed), each.description) for each in render.assertions]
    intents = [
        (each.intent, "skip" if render.skip_reason and not each.ok else _mark(each.ok), each.error or "")
        for each in render.interaction_transcript.events
    ]
    asked = [
        *(
            ("tools/call", markdown.line(call.tool, call.status, call.failure_detail or ""))
            for call in bridge.tool_calls
        ),
        *((entry["method"], markdown.code(canonical(entry["params"]))) for entry in bridge.recorded),
    ]
    pictures = [f"![{label}]({path})" for label, path in render.render_artifacts.screenshots.items()]
    text = render.final_app_state.body_text
    page = markdown.page(
        f"Widget of {render.tool}",
        markdown.line(markdown.code(render.resource_uri), render.render_artifacts.error or ""),
        markdown.table(("Assertion", "Result", "Meaning"), assertions),
        _findings(render.findings),
        markdown.section("Intents", markdown.table(("Intent", "Result", "Problem"), intents)),
        markdown.section("What the widget asked of its host", markdown.table(("Method", "Detail"), asked)),
        markdown.section("Final text", markdown.code_block(text) if text else ""),
        markdown.section("Screenshots", *pictures),
    )
    return {"apps-render.json": render.to_json(), "apps-render.md": page}


def _widget_row(widget: ProbedWidget) -> tuple[object, ...]:
    facts = widget.resource
    domains = ", ".join(domain for domains in facts.csp.values() for domain in domains)
    return widget.tool, markdown.code(facts.uri), facts.mime_type, f"{facts.html_length:,}", domains or "no domains"


def _findings(findings: Iterable[Finding]) -> str:
    rows = [(each.severity, markdown.code(each.kind), each.place, each.message, each.fix) for each in findings]
    return markdown.section("Findings", markdown.table(("Severity", "Kind", "Where", "What", "Fix"), rows))


def _mark(ok: bool) -> str:
    return "pass" if ok else "FAIL"
