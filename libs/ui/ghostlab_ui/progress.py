"""How far a job has come. A stage is done only if it did its work, and that work still speaks for the job."""

from dataclasses import dataclass
from typing import Literal

from ghostlab.jobs.job import Job
from ghostlab.runs.saved import SavedRun, latest_run, stage_failures
from ghostlab_formats.checks.findings import most_urgent_first
from ghostlab_formats.text.wording import count, gist, totals_line
from ghostlab_ui import launches

State = Literal["to do", "done", "running", "stopped", "failed", "empty", "out of date"]

STAGES = ["discover", "plan", "test", "review"]


@dataclass(frozen=True)
class PipelineStep:
    stage: str
    state: State
    detail: str


def why_verdict_is_old(job: Job, run: SavedRun) -> list[str]:
    edited = run.readiness and run.was_reviewed_before_an_edit(job)
    return run.outdated_by(job) or (["The spec was edited after this verdict. Start Review."] if edited else [])


class Progress:
    def __init__(self, job: Job) -> None:
        self._job, self._launch = job, launches.latest(job.path)
        self.run = latest_run(job)
        self.failures = stage_failures(job)
        self._contract = job.contract()
        found = self._contract.findings if self._contract else []
        self.findings = most_urgent_first(finding for finding in found if finding.accepted is None)
        self._is_outdated = bool(self.run and self.run.outdated_by(job))

    @property
    def can_resume(self) -> bool:
        """With no result to keep, Test does the same."""
        return bool(self.run and self.run.results.partial and self.run.results.results and not self._is_outdated)

    def steps(self) -> list[PipelineStep]:
        running = self._launch.stage if self._launch and self._launch.is_running else None
        on_disk = zip(STAGES, (self._discover(), self._plan(), self._test(), self._review()), strict=True)
        return [
            PipelineStep(stage, "running", "Under way")
            if stage == running
            else PipelineStep(stage, "failed", gist(self.failures[stage], 90))
            if stage in self.failures
            else PipelineStep(stage, *state)
            for stage, state in on_disk
        ]

    def _discover(self) -> tuple[State, str]:
        if (contract := self._contract) is None:
            return "to do", "What it offers"
        run = self.run
        is_old = run and contract.generated_at < run.results.generated_at and run.had_another_target(self._job)
        tools = f"{count(len(contract.tools), 'tool')}, " if contract.tools else ""
        return "out of date" if is_old else "done", tools + count(len(self.findings), "finding")

    def _plan(self) -> tuple[State, str]:
        if (plan := self._job.plan()) is None:
            return "to do", "The cases to run"
        if self._job.spec.asks_for_other_scenarios:
            return "out of date", "The number of scenarios has changed"
        if all(case.is_seed or case.status == "rejected" for case in plan.cases):
            return "empty", "No case can run"
        return "done", count(len(plan.cases), "case")

    def _test(self) -> tuple[State, str]:
        if self.run is None:
            return "to do", "Runs the plan"
        results = self.run.results
        if self._is_outdated:
            return "out of date", totals_line(results.totals)
        ran = any(row.took_place for row in results.results)
        return "stopped" if results.partial else "done" if ran else "empty", totals_line(results.totals)

    def _review(self) -> tuple[State, str]:
        if self.run is None or self.run.readiness is None:
            return "to do", "The verdict"
        return "out of date" if why_verdict_is_old(self._job, self.run) else "done", self.run.readiness.verdict
