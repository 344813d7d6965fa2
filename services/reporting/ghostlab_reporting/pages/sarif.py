"""SARIF 2.1.0, for code scanning pages."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from urllib.parse import quote

from ghostlab_formats.checks.findings import Finding, Kind, catalogue, most_urgent_first
from ghostlab_formats.document import JsonObject, fingerprint, json_text
from ghostlab_formats.reports.readiness import Readiness
from ghostlab_formats.text.shown_calls import shown_calls
from ghostlab_formats.text.wording import some

_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
_SECURITY_SCORES = {"error": "8.0", "warning": "5.0", "info": "2.0"}
"""GitHub shows these as high, medium and low. A rule with no score is no security alert there."""
_MOST_RESULTS = 25_000
"""GitHub refuses the whole file for one more."""
_CASE_FAILED = Kind(
    "case_failed", "error", 1, "A case of the plan failed.", "Read the case's evidence in dashboard.html."
)


def sarif_log(readiness: Readiness, spec_path: str) -> str:
    """What the baseline accepts is left out: GitHub ignores `suppressions`, and would open an alert for each."""
    findings = most_urgent_first([*readiness.findings, *_unexplained_failures(readiness)])[:_MOST_RESULTS]
    examples = {finding.kind: finding for finding in reversed(findings)}
    # A running server has no source line to point to, and code scanning pages refuse a result with no file.
    uri = quote(PurePath(spec_path or "readiness.json").as_posix())
    run = {
        "tool": {"driver": {"name": "Ghostlab Platform", "rules": list(map(_rule, examples.values()))}},
        "invocations": [
            {
                "executionSuccessful": readiness.verdict != "inconclusive" and not readiness.evidence.harness_errors,
                "toolExecutionNotifications": [
                    {"level": "warning", "message": _message(note)} for note in readiness.coverage_notes
                ],
            }
        ],
        "results": [_result(finding, readiness.id, uri) for finding in findings],
        "properties": {"verdict": readiness.verdict} | ({"tools": readiness.tools.summary} if readiness.tools else {}),
    }
    return json_text({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _unexplained_failures(readiness: Readiness) -> Iterator[Finding]:
    for cluster in readiness.failures:
        if cluster.kind is None:
            yield _CASE_FAILED.at(f"case:{cluster.cases[0]}", f"{cluster.example} (in {some(cluster.cases)})")


def _rule(example: Finding) -> JsonObject:
    unlisted = Kind(example.kind, example.severity, None, example.kind, example.fix)
    kind = {**catalogue(), _CASE_FAILED.name: _CASE_FAILED}.get(example.kind, unlisted)
    security = {"tags": ["security"], "security-severity": _SECURITY_SCORES[example.severity]}
    return {
        "id": kind.name,
        "shortDescription": {"text": kind.name.replace("_", " ").capitalize()},
        "fullDescription": {"text": kind.trigger},
        "help": {"text": kind.advice or kind.trigger},
        "defaultConfiguration": {"level": _LEVELS[kind.severity]},
        "properties": security if kind.security else {"tags": []},
    }


def _result(finding: Finding, target: str, uri: str) -> JsonObject:
    parts = [
        f"{finding.place}: {finding.message}",
        *shown_calls(finding),
        finding.fix,
        finding.reproduce and f"Reproduce: {finding.reproduce}",
    ]
    identity = [target, finding.kind, finding.place, finding.pointer, *map(finding.detail, ("referenced", "keyword"))]
    file, line = quote(finding.detail("file") or "") or uri, finding.detail("line") or 1
    location = {
        "physicalLocation": {"artifactLocation": {"uri": file}, "region": {"startLine": line}},
        "logicalLocations": [{"fullyQualifiedName": finding.place + finding.pointer}],
    }
    return {
        "ruleId": finding.kind,
        "level": _LEVELS[finding.severity],
        "message": _message("\n".join(filter(None, parts))),
        "locations": [location],
        # GitHub reads only the second. Left to hash the line itself, it could not tell a server's findings apart.
        "partialFingerprints": dict.fromkeys(("ghostlabFinding/v1", "primaryLocationLineHash"), fingerprint(identity)),
    }


def _message(text: str) -> JsonObject:
    """In SARIF, `[text](target)` is a link and `{0}` a placeholder."""
    return {"text": re.sub(r"\{\d+\}", r"{\g<0>}", text.replace("](", "\\]("))}
