"""What the user did to the previous plan, carried into the next."""

import re
from dataclasses import dataclass, field

from ghostlab_formats.document import fingerprint
from ghostlab_formats.ids import unused_id
from ghostlab_formats.jobs.plan import SUITES, Case, CaseStatus, Plan

# Ends the checksums of a case whose arguments may be the user's.
_KEPT = "/kept"
# A case that goes when its fixture or its parameter goes.
_PASSING = re.compile(r"-(fixture-\d+|invalid-enum-.*|missing-required)$")


@dataclass
class Curated:
    cases: list[Case]
    set_aside: dict[str, CaseStatus] = field(default_factory=dict)
    set_aside_scenarios: dict[str, str] = field(default_factory=dict)
    rewritten: list[str] = field(default_factory=list)
    """The cases that were approved with another scenario."""


def curated(planned: list[Case], previous: Plan | None) -> Curated:
    previous = previous or Plan(cases=[])
    earlier = {case.id: case for case in previous.cases}
    cases = _with_checksums(planned)
    reasons = {case.reason for case in planned}
    for old in earlier.values():
        if old.is_the_users_own:
            cases[old.id] = old
        elif _may_be_edited(old, cases.get(old.id), reasons):
            cases[old.id] = old.model_copy(update={"planned": old.planned or old.checksums + _KEPT})
        elif old.id in cases and old.planned not in ("", old.checksums):
            cases[old.id] = cases[old.id].model_copy(update=old.description)
    result = Curated(_in_order(cases, list(earlier)))
    for case_id, status in (previous.set_aside | {case.id: case.status for case in previous.cases}).items():
        if status == "proposed":
            continue
        case, before = cases.get(case_id), earlier.get(case_id)
        scenario = _scenario_of(before, case) if before else previous.set_aside_scenarios.get(case_id, "")
        if case is None:
            result.set_aside[case_id] = status
            result.set_aside_scenarios |= {case_id: scenario} if scenario and status == "approved" else {}
        elif status != "approved" or scenario == _scenario_of(case):
            case.status = status
        elif case.status == "proposed":
            result.rewritten.append(case_id)
    return result


def _with_checksums(planned: list[Case]) -> dict[str, Case]:
    cases: dict[str, Case] = {}
    for case in planned:
        # Slugs are unique, but a tool's name can still spell the id of another kind of case.
        case.id = unused_id(case.id, cases)
        case.planned = case.checksums
        cases[case.id] = case
    return cases


def _may_be_edited(old: Case, new: Case | None, reasons: set[str]) -> bool:
    """With no checksums, as in Ghostlab's plans, an edit looks like an old guess. It stays, as a guess."""
    if (old.planned and not old.planned.endswith(_KEPT)) or old.execution.type != "tool_call":
        return False
    if new is None:
        return old.reason in reasons and not _PASSING.search(old.id)
    is_fixture = new.execution.source == "fixture"
    return not is_fixture and old.execution.arguments not in (None, new.execution.arguments)


def _scenario_of(case: Case, successor: Case | None = None) -> str:
    """A checksum of the conversation that an approval was given to. A model always writes into a new folder."""
    execution = case.execution
    if execution.scenario is None:
        return ""
    # Ghostlab writes absolute paths, and no digest.
    told = execution.scenario.split("/")[-3:] if isinstance(execution.scenario, str) else execution.scenario.to_data()
    return fingerprint([told, execution.digest or (successor.execution.digest if successor else "")])[:8]


def _in_order(cases: dict[str, Case], earlier: list[str]) -> list[Case]:
    """Suite by suite, as the user arranged them. A new case follows the one that was planned before it."""
    places = {case_id: place for place, case_id in enumerate(earlier)}
    ranks, place = {}, -1
    for case in cases.values():
        place = places.get(case.id, place)
        ranks[case.id] = (SUITES.index(case.suite), place)
    return sorted(cases.values(), key=lambda case: ranks[case.id])
