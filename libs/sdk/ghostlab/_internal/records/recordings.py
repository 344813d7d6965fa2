"""What a run's folder holds of the calls that were made, for `pin` and `replay`."""

import warnings
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ghostlab._internal.jobs.access import target_of
from ghostlab._internal.records.checkpoint import results_in
from ghostlab._internal.records.conversations import (
    EVENTS_FILE,
    conversation_folders,
    read_conversation,
    stored_verdict,
)
from ghostlab._internal.records.regrading import regraded
from ghostlab.jobs.job import JOB_FILE, LARGEST_OUTPUT, SPEC_FILE, Job, find_job
from ghostlab_formats.checks.finding_kinds import upstream
from ghostlab_formats.checks.findings import Finding, kinds_in
from ghostlab_formats.conversations.conversation import Conversation, ToolCall
from ghostlab_formats.errors import UsageError
from ghostlab_formats.ids import unused_id
from ghostlab_formats.jobs.plan import chosen_ids
from ghostlab_formats.jobs.steps import SURVEY_PATH, RecordedCall, Recording
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.parsing.validation import InputWarning
from ghostlab_formats.reports.results import CaseResult

_ANSWERED_BY_THE_LAB = ("error", "rate_limit")
_NO_ANSWER = ("client_timeout", "server_stream_error")


@dataclass
class RecordedCase:
    id: str
    subject: str
    """The id of the job or the target that was run."""
    failed: bool | None
    """None for a conversation that nothing has judged."""
    conversation: Conversation | None = None
    findings: list[Finding] = field(default_factory=list)
    protocol_calls: list[RecordedCall] = field(default_factory=list)
    is_sequence: bool = False
    is_in_survey: bool = False

    def calls_to(self, server: str) -> list[RecordedCall]:
        """What reached this server. With only one server in the conversation, its name does not matter."""
        if self.conversation is None:
            return self.protocol_calls
        calls = self.conversation.tool_calls
        is_alone = len({call.server for call in calls}) == 1 and self.conversation.target_type == "mcp"
        return [_recorded(call) for call in calls if (is_alone or call.server == server) and _reached_the_server(call)]

    @property
    def lost_its_server(self) -> bool:
        calls = self.conversation.tool_calls if self.conversation else []
        return any(call.failure_cause in _NO_ANSWER and not call.injected for call in calls)


def recorded_cases(run_dir: Path, case: str | None) -> list[RecordedCase]:
    """From the results of `check` or `test`, or else from each conversation at or under the path."""
    folder = run_dir.parent if run_dir.is_file() else run_dir
    is_a_dataset_run = (folder / "summary.md").exists() and not (folder / "readiness.json").exists()
    if not is_a_dataset_run and (results := results_in(folder)):
        wanted = chosen_ids([case] if case else [], [row.case for row in results.results], str(folder))
        return [
            _of_row(folder, results.id, row)
            for row in regraded(results.results, folder)
            if row.case in wanted and row.took_place
        ]
    if latest := max(folder.glob("*/readiness.json"), default=None):
        raise UsageError(f"{run_dir}: it holds whole runs. Name one, such as {latest.parent}.")
    if folder.is_dir() and not any(folder.rglob(EVENTS_FILE)):
        raise UsageError(f"{run_dir}: this is no run's folder. Name one that `ghostlab check`, `test` or `run` wrote.")
    cases = [_of_conversation(each) for each in conversation_folders([folder])]
    wanted = chosen_ids([case] if case else [], [each.id for each in cases], str(folder))
    return [each for each in cases if each.id in wanted]


def scripts_of(cases: list[RecordedCase], server: str) -> dict[str, list[RecordedCall]]:
    """What each fresh server is to be sent. Smoke calls shared a server, and took ids from one another."""
    shared = {case.id: case for case in cases if not case.conversation and not case.is_sequence}
    surveys = [case.protocol_calls for case in shared.values() if case.is_in_survey]
    own = [call for case in shared.values() if not case.is_in_survey for call in case.protocol_calls]
    scripts = {"protocol cases": surveys[0], "your own calls": own} if surveys else {"protocol cases": own}
    for case in cases:
        if case.id not in shared:
            scripts[unused_id(case.id, scripts)] = case.calls_to(server)
    return {name: calls for name, calls in scripts.items() if calls}


def job_of_run(run_dir: Path, spec: Path | None, job: str | None) -> Job | None:
    """The job that the flags name, else the nearest above the run's folder, else the one in the current folder."""
    if spec or job:
        return find_job(spec, job)
    candidates = [
        folder / name for folder in (*run_dir.resolve().parents, Path.cwd()) for name in (JOB_FILE, SPEC_FILE)
    ]
    found = next(filter(Path.is_file, candidates), None)
    return Job.load(found.relative_to(Path.cwd()) if found.is_relative_to(Path.cwd()) else found) if found else None


def warn_of_another_subject(cases: list[RecordedCase], job: Job) -> None:
    if other := next((case.subject for case in cases if case.subject not in (job.spec.id, target_of(job).id)), None):
        message = f"The run was of '{other}', and its calls now go to '{job.spec.id}' of {job.path}."
        warnings.warn(message, InputWarning, stacklevel=2)


def calls_behind(finding: Finding) -> list[RecordedCall]:
    """A finding about a frame has only its frames, in which long values are cut."""
    if steps := finding.detail("steps"):
        return [RecordedCall.model_validate(step) for step in steps]
    if finding.kind in {kind.name for kind in kinds_in(upstream)}:  # No step can assert what it is about.
        return []
    sent = [frame.get("message") for frame in finding.frames if frame.get("direction") == "sent"]
    calls = [
        message["params"] for message in sent if isinstance(message, dict) and message.get("method") == "tools/call"
    ]
    return [RecordedCall(tool=call["name"], arguments=call.get("arguments") or {}) for call in calls]


def _of_row(folder: Path, subject: str, row: CaseResult) -> RecordedCase:
    case = RecordedCase(row.case, subject, row.failed, findings=row.findings, is_sequence=row.suite == "regression")
    if "run_dir" in row.artifacts:
        case.conversation = read_conversation(folder / row.artifacts["run_dir"])
    if "calls" in row.artifacts:
        case.protocol_calls = _recording(folder / row.artifacts["calls"])
        case.is_in_survey = row.artifacts["calls"] == SURVEY_PATH
    return case


@lru_cache(maxsize=1)
def _recording(path: Path) -> list[RecordedCall]:
    """The cases of a survey all name one file."""
    return read_document(path, Recording, max_bytes=LARGEST_OUTPUT).calls


def _of_conversation(folder: Path) -> RecordedCase:
    conversation, verdict = read_conversation(folder), stored_verdict(folder)
    failed = None if verdict is None or verdict.verdict == "unscored" else verdict.verdict != "pass"
    if conversation.owner:
        failed = conversation.owner in ("agent", "target")
    return RecordedCase(conversation.scenario.id, conversation.target_id, failed, conversation)


def _reached_the_server(call: ToolCall) -> bool:
    is_withheld = call.failure_cause == "permission_denied" or not isinstance(call.arguments, dict | None)
    return not is_withheld and call.injected not in _ANSWERED_BY_THE_LAB


def _recorded(call: ToolCall) -> RecordedCall:
    recorded = RecordedCall(tool=call.tool, arguments=call.arguments or {})
    if not call.injected:
        recorded.result = call.result if isinstance(call.result, dict) else None
        recorded.error = call.error if isinstance(call.error, dict) else None
    return recorded
