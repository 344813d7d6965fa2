"""Finds a skill's own evals, and makes scenarios of them."""

import base64
from collections import Counter
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ghostlab._internal.inputs.skill_folders import LARGEST_TEXT
from ghostlab_formats.conversations.expected import StateStep
from ghostlab_formats.conversations.scenario import ExpectedOutcome, Scenario
from ghostlab_formats.conversations.skill_evals import SkillEval, SkillEvals, TriggerQueries, TriggerQuery
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.steps import FileToPut
from ghostlab_formats.parsing.reader import parse_document, read_data, read_document

EVALS_FOLDER = "evals"
LARGEST_INPUT = 4 * 2**20


def answers_in(folder: Path) -> list[str]:
    """What of a skill's folder the agent must not see. Its history holds the same."""
    paths = [folder / EVALS_FOLDER, folder / ".git", folder / "evals.json", *trigger_lists(folder)]
    return [path.relative_to(folder).as_posix() for path in paths if path.exists()]


def trigger_lists(folder: Path) -> list[Path]:
    """They have no usual name, so they are known by their key."""
    found = []
    for path in sorted([*folder.glob("*.json"), *folder.glob("*/*.json")]):
        with suppress(OSError), path.open("rb") as file:
            start = file.read(LARGEST_TEXT).replace(b"\0", b"")  # One in UTF-16 is refused, and not overlooked.
            found += [path] if b'"should_trigger"' in start and b'"query"' in start else []
    return found


def read_queries(paths: list[Path]) -> list[TriggerQuery]:
    queries: dict[str, TriggerQuery] = {}
    for path in paths:
        data = read_data(path)
        for each in parse_document({"queries": data} if isinstance(data, list) else data, TriggerQueries, path).queries:
            if queries.setdefault(each.query, each).should_trigger != each.should_trigger:
                raise UsageError(f"{path}: {each.query!r} is listed both as triggering and as not. Keep one.")
    return list(queries.values())


def trigger_scenario(number: int, query: TriggerQuery, skill: str) -> Scenario:
    expected = ExpectedOutcome(loads_skills=[skill]) if query.should_trigger else ExpectedOutcome(never_loads=[skill])
    return _one_turn(f"trigger-{number}", query.query, query.query).model_copy(update={"expected_outcome": expected})


def eval_scenarios(path: Path, folder: Path) -> list[Scenario]:
    return [_eval_scenario(case, path, folder) for case in read_document(path, SkillEvals).evals]


def _eval_scenario(case: SkillEval, source: Path, folder: Path) -> Scenario:
    """A file has the path by which the prompt names it, and else its bare name."""
    uses = Counter(PurePosixPath(name).name for name in case.files)
    places = {
        name: name if name in case.prompt or uses[PurePosixPath(name).name] > 1 else PurePosixPath(name).name
        for name in case.files
    }
    unnamed = [place for place in places.values() if place not in case.prompt]
    note = f"\n\nThe files are in your working directory: {', '.join(unnamed)}" if unnamed else ""
    scenario = _one_turn(f"eval-{case.id}", case.prompt + note, case.expected_output or case.prompt)
    scenario.success_criteria = case.criteria
    for name, place in places.items():
        for file in _inputs(name, source, folder):
            inside = file.relative_to(folder / name)
            content = base64.b64encode(file.read_bytes()).decode()
            put = FileToPut(path=str(PurePosixPath(place) / inside), base64=content)
            scenario.initial_state.append(StateStep(put_file=put))
    return scenario


def _inputs(name: str, source: Path, folder: Path) -> list[Path]:
    path = folder / name
    files = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
    is_relative = PurePosixPath(name).parts[:1] != ("/",) and ".." not in PurePosixPath(name).parts
    if not (is_relative and all(each.is_file() and each.resolve().is_relative_to(folder.resolve()) for each in files)):
        raise UsageError(f"{source}: `files` names {name}, which is not in {folder}. Paths start at the skill.")
    if sum(each.stat().st_size for each in files) > LARGEST_INPUT:
        raise UsageError(f"{source}: {name} is larger than {LARGEST_INPUT // 2**20} MiB, the limit.")
    return files


def _one_turn(name: str, message: str, goal: str) -> Scenario:
    title = message.strip().partition("\n")[0][:80]
    return Scenario(id=name, title=title, persona="", goal=goal, max_turns=1, opening_message=message)
