"""JUnit XML: a test for each row, and a `readiness` suite that is red whenever the verdict is not `ready`."""

from collections.abc import Iterator, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.reports.readiness import WAIVER_ADVICE, Readiness
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.text.markdown import visible
from ghostlab_formats.text.shown_calls import shown_calls
from ghostlab_formats.text.wording import gist
from ghostlab_reporting.tally import by_suite

_TAG_OF_STATUS = {
    "partial": "failure",
    "fail": "failure",
    "error": "error",
    "harness_error": "error",
    "ungraded": "skipped",
    "skip": "skipped",
}
_TAG_OF_GATE = {"fail": "failure", "not-evaluated": "skipped"}
_TAG_OF_VERDICT = {"not-ready": "failure", "needs-work": "failure", "inconclusive": "error"}


def junit_xml(readiness: Readiness, rows: Sequence[CaseResult]) -> str:
    suites = {name: [_case(row, readiness.id) for row in members] for name, members in by_suite(rows).items()}
    suites["readiness"] = list(_readiness_tests(readiness))
    root = _group("testsuites", readiness.id, [_group("testsuite", name, tests) for name, tests in suites.items()])
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def _case(row: CaseResult, target: str) -> Element:
    name = f"{row.case}@{row.host}" + (f"#{row.attempt}" if row.attempt > 1 else "")
    test = _test(f"{target}.{row.suite}", name, row.duration_ms or 0)
    if row.accepted:
        return _marked(test, "skipped", f"Accepted by the baseline: {row.accepted}")
    body = "\n\n".join([row.detail, *map(_explain, row.findings)])
    return _marked(test, _TAG_OF_STATUS.get(row.status), row.labelled_detail, body, kind=row.status)


def _readiness_tests(readiness: Readiness) -> Iterator[Element]:
    group = f"{readiness.id}.readiness"
    tag = _TAG_OF_VERDICT.get(readiness.verdict)
    waiver = [WAIVER_ADVICE, readiness.waiver] if readiness.waiver else []
    body = "\n".join([*readiness.reasons, *map(str, readiness.idle_tools), *waiver])
    verdict = _marked(_test(group, "verdict"), tag, readiness.verdict_line, body)
    ElementTree.SubElement(verdict, "system-out").text = f"Verdict: {readiness.verdict_line}"
    yield verdict
    for gate in readiness.gates:
        yield _marked(_test(group, gate.gate), _TAG_OF_GATE.get(gate.status), gate.detail)
    explained = {cluster.kind for cluster in readiness.failures}
    for finding in readiness.findings:
        if finding.blocks and finding.kind not in explained:
            test = _test(group, f"{finding.kind} in {finding.place}{finding.pointer}")
            yield _marked(test, "failure", finding.message, _explain(finding), kind=finding.kind)


def _explain(finding: Finding) -> str:
    lines = [f"{finding.kind}: {finding.message}", *shown_calls(finding)]
    remedies = {"Fix": finding.fix, "Reproduce": finding.reproduce}
    return "\n".join([*lines, *(f"{label}: {text}" for label, text in remedies.items() if text)])


def _test(group: str, name: str, milliseconds: float = 0) -> Element:
    return Element("testcase", classname=visible(group), name=visible(name), time=f"{milliseconds / 1000:.3f}")


def _marked(test: Element, tag: str | None, message: str, body: str = "", kind: str = "") -> Element:
    if tag:
        mark = ElementTree.SubElement(test, tag, message=visible(gist(message)))
        if tag != "skipped":
            mark.set("type", visible(kind or tag))
            mark.text = visible(body or message)
    return test


def _group(tag: str, name: str, children: Sequence[Element]) -> Element:
    group = Element(tag, name=visible(name))
    group.extend(children)
    counted = {"tests": "testcase", "failures": "failure", "errors": "error"}
    counted |= {"skipped": "skipped"} if tag == "testsuite" else {}
    for attribute, descendant in counted.items():
        group.set(attribute, str(len(group.findall(f".//{descendant}"))))
    group.set("time", f"{sum(float(test.attrib['time']) for test in group.iter('testcase')):.3f}")
    return group
