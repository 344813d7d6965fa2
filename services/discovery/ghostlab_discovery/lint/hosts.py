"""How each host takes each tool, by the limits in hosts.yaml and directories.yaml and the user's overrides."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast, get_args

from ghostlab_discovery.lint.directory_checks import SERVER_CHECKS, TOOL_CHECKS, ServerSubject
from ghostlab_discovery.lint.host_checks import CHECKS, HostObstacle, HostSubject
from ghostlab_discovery.lint.schema_tree import walk
from ghostlab_formats.checks.finding_kinds import hosts as kinds
from ghostlab_formats.checks.finding_kinds import schemas
from ghostlab_formats.checks.finding_kinds.publishing import DIRECTORY_SERVER_RULE
from ghostlab_formats.checks.findings import SEVERITIES, Finding, Kind, Severity, tool_place
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.loose_json import text_at
from ghostlab_formats.parsing.reader import read_data
from ghostlab_formats.targets.host_limits import (
    Checklist,
    HostCheck,
    HostLimits,
    HostRule,
    ManualRule,
    Reaction,
    Report,
)
from ghostlab_formats.targets.inventory import Inventory, input_schema

_BEST_TO_WORST = get_args(Reaction)
_REPORTS = get_args(Report)
_OF_TOOLS = CHECKS | TOOL_CHECKS
_DOES = {"rewrites": "silently rewrites it", "drops": "drops the tool", "refuses": "refuses the request"}
# These faults have findings of their own. Hosts' reactions to them only fill the table.
_SCHEMA_FAULTS: dict[str, HostCheck] = {
    schemas.INVALID_SCHEMA.name: "invalid_schema",
    schemas.MISSING_INPUT_SCHEMA.name: "invalid_schema",
    schemas.DANGLING_REF.name: "invalid_schema",
    schemas.REQUIRED_PARAM_UNDEFINED.name: "undefined_required",
}


class _Objection(NamedTuple):
    host: str
    reaction: Reaction
    limit: str
    rule: HostRule


@cache
def _built_in() -> JsonObject:
    hosts, directories = (read_data(Path(__file__).with_name(name)) for name in ("hosts.yaml", "directories.yaml"))
    return {**hosts, **directories}


def host_limits(overrides: Mapping[str, HostLimits]) -> dict[str, HostLimits]:
    for name, limits in overrides.items():
        if name not in _built_in() and not limits.rules:
            raise UsageError(f"host_limits.{name}: a new host needs `rules`. Built in are: {', '.join(_built_in())}.")
    merged = _merge(_built_in(), {name: limits.to_data() for name, limits in overrides.items()})
    return {name: HostLimits.model_validate(limits) for name, limits in merged.items()}


def _merge(base: Any, override: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    return base | {key: _merge(base.get(key), value) for key, value in override.items()}


class Hosts:
    def __init__(self, inventory: Inventory, overrides: Mapping[str, HostLimits]) -> None:
        self._hosts = {name: host for name, host in host_limits(overrides).items() if host.report != "off"}
        # Users install a server under the target's id or under the server's own name, if that is fit to be a key.
        own_name = text_at(inventory.server_info, "name")
        self._server = max(inventory.target_id, own_name if re.fullmatch(r"[\w-]+", own_name) else "", key=len)

    def judge(self, name: str, tool: JsonObject, known: list[Finding]) -> tuple[dict[str, Reaction], list[Finding]]:
        """Each host's worst reaction to the tool, and a finding for each obstacle that is not among those known."""
        nodes = walk(input_schema(tool), "inputSchema")
        faults = {_SCHEMA_FAULTS.get(each.kind) for each in known if each.pointer.startswith("/inputSchema")}
        objections: dict[tuple[Kind, HostObstacle], list[_Objection]] = defaultdict(list)
        reactions: dict[str, Reaction] = dict.fromkeys(self._hosts, "accepts")
        for host, limits in self._hosts.items():
            prefix = (limits.prefix or "").replace("{server}", self._server)
            subject = HostSubject(name, text_at(tool, "description"), tool, nodes, prefix)
            for check, rule in limits.rules_in_force.items():
                reaction = rule.reaction or "refuses"
                obstacles = list(_OF_TOOLS[check][1](subject, rule)) if check in _OF_TOOLS else []
                if (obstacles or check in faults) and rule.report in (None, "error"):
                    reactions[host] = max(reactions[host], reaction, key=_BEST_TO_WORST.index)
                for obstacle in obstacles:
                    key = (_OF_TOOLS[check][0], obstacle._replace(limit=""))
                    objections[key].append(_Objection(host, reaction, obstacle.limit, rule))
        reported = {finding.pointer for finding in known}
        return reactions, [
            self._finding(kind, tool_place(name, obstacle.param), obstacle, objectors)
            for (kind, obstacle), objectors in objections.items()
            if not (obstacle.keyword and obstacle.pointer in reported)
        ]

    def too_many(self, tools: int) -> list[Finding]:
        rules = {host: limits.rules_in_force.get("tool_count") for host, limits in self._hosts.items()}
        objections = [
            _Objection(host, rule.reaction or "refuses", f"limit {rule.limit}", rule)
            for host, rule in rules.items()
            if rule and rule.limit is not None and tools > rule.limit
        ]
        obstacle = HostObstacle(f"The server has {tools:,} tools", "")
        return [self._finding(kinds.TOO_MANY_TOOLS, "server", obstacle, objections)] if objections else []

    def judge_server(self, server: ServerSubject) -> list[Finding]:
        objections: dict[tuple[str, HostObstacle], list[_Objection]] = defaultdict(list)
        for host, limits in self._hosts.items():
            for check, rule in limits.rules_in_force.items():
                for key in SERVER_CHECKS[check].obstacles(server) if check in SERVER_CHECKS else ():
                    objections[key].append(_Objection(host, rule.reaction or "refuses", "", rule))
        return [self._finding(DIRECTORY_SERVER_RULE, *key, objectors) for key, objectors in objections.items()]

    def checklists(self, server: ServerSubject) -> list[Checklist]:
        """A rule that this run could not try is left to a person too."""
        checklists = []
        for host, limits in self._hosts.items():
            untried = [
                ManualRule(rule=text, source=rule.source or "")
                for check, rule in limits.rules_in_force.items()
                if check in SERVER_CHECKS and (text := SERVER_CHECKS[check].untried(server))
            ]
            if limits.by_hand:
                rules = [*untried, *(rule for rule in limits.by_hand if server.has(rule.applies_to))]
                refuses = {
                    kind: rule.model_copy(update={"report": self._severity(_Objection(host, "refuses", "", rule))})
                    for kind, rule in limits.findings.items()
                }
                title, as_of = limits.title or host, limits.as_of or ""
                checklists.append(Checklist(directory=host, title=title, as_of=as_of, by_hand=rules, refuses=refuses))
        return checklists

    def _severity(self, objection: _Objection) -> Severity:
        gravest: Report = "info" if objection.reaction == "rewrites" else objection.rule.report or "error"
        return cast(Severity, max(self._hosts[objection.host].report or "warning", gravest, key=_REPORTS.index))

    def _sources(self, objections: list[_Objection]) -> JsonObject:
        sources = [each.rule.source for each in objections if each.rule.source and self._hosts[each.host].by_hand]
        return {"sources": sources} if sources else {}

    def _finding(self, kind: Kind, place: str, obstacle: HostObstacle, objections: list[_Objection]) -> Finding:
        details = {"keyword": obstacle.keyword, "param": obstacle.param, "fix": obstacle.fix}
        details |= self._sources(objections)
        return kind.at(
            place,
            f"{obstacle.what}: {'; '.join(self._consequences(kind, objections))}.",
            severity=min(map(self._severity, objections), key=SEVERITIES.index),
            pointer=obstacle.pointer,
            hosts={each.host: each.reaction for each in objections},
            **{key: value for key, value in details.items() if value},
        )

    def _consequences(self, kind: Kind, objections: list[_Objection]) -> Iterable[str]:
        for host, reaction, limit, rule in objections:
            does = "warns the user" if (kind, reaction) == (kinds.TOO_MANY_TOOLS, "rewrites") else _DOES[reaction]
            if self._hosts[host].by_hand:
                does = "refuses the server" if rule.report in (None, "error") else "may refuse the server"
            yield f"{self._hosts[host].title or host} {does}" + (f" ({limit})" if limit else "")
