"""A job's plan as one pytest test for each case."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import pytest
from filelock import FileLock

from ghostlab._internal.jobs.scope import Scope
from ghostlab._internal.records.checkpoint import RESULTS, read_results
from ghostlab.frontend import printable
from ghostlab.jobs.job import Job
from ghostlab.jobs.testing import test
from ghostlab_formats.document import fingerprint, folder_timestamp, json_text
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.files import write_atomically
from ghostlab_formats.jobs.selection import selected_cases
from ghostlab_formats.parsing.reader import read_data
from ghostlab_formats.reports.results import CaseResult, Results
from ghostlab_formats.text.wording import gist


class PlanFile(pytest.File):
    def collect(self) -> Iterator["CaseItem"]:
        try:
            self.job = Job.load(self.path)
            self.cases = selected_cases(self.job.require_plan(), Scope().filters(self.job.spec.test))
        except GhostlabError as error:
            raise self.CollectError(printable(str(error))) from None
        for case in self.cases:
            item = CaseItem.from_parent(self, name=case.id)
            item.extra_keyword_matches.update([case.suite, *case.tools])
            yield item

    @cached_property
    def outcome(self) -> Results | str:
        """The results of the selected cases, or why there are none.

        They are one run, as `setup` and a shared server need. Under xdist the first worker makes it, and the rest wait.
        """
        shared = getattr(self.config, "workerinput", {}).get("testrunuid")
        folder = self.job.workspace / "pytest" / f"{shared or folder_timestamp()}-{fingerprint(self.nodeid)[:8]}"
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not (note := folder / "outcome.json").exists():
                # It stays if this worker is stopped, so that no other pays for the run again.
                write_atomically(note, json_text({"error": "The run of the plan was interrupted."}))
                write_atomically(note, json_text(self._run(folder)))
            ended = read_data(note)
        return ended.get("error") or read_results(Path(ended["run_dir"], RESULTS))

    def _run(self, folder: Path) -> dict[str, str]:
        chosen = [item.name for item in self.session.items if isinstance(item, CaseItem) and item.path == self.path]
        try:
            report = test(spec=self.path, case=chosen if len(chosen) < len(self.cases) else None, output_dir=folder)
        except GhostlabError as error:
            return {"error": str(error)}
        return {"run_dir": str(report.run_dir)}


class CaseItem(pytest.Item):
    def setup(self) -> None:
        """A failure of the lab is pytest's `error`, since it says nothing about the target."""
        assert isinstance(self.parent, PlanFile)
        if isinstance(outcome := self.parent.outcome, str):
            pytest.fail(printable(outcome), pytrace=False)
        self.rows = [row for row in outcome.results if row.case == self.name]
        lost = [row for row in self.rows if row.status == "harness_error"]
        if not self.rows or (lost and not any(row.failed for row in self.rows)):
            pytest.fail(_described(lost) or "The run has no result for this case.", pytrace=False)

    def runtest(self) -> None:
        failed = [row for row in self.rows if row.failed]
        if standing := [row for row in failed if row.accepted is None]:
            pytest.fail(_described(standing), pytrace=False)
        if failed:
            pytest.xfail(printable(f"Accepted by the baseline: {failed[0].accepted}"))
        if unproven := [row for row in self.rows if row.status != "pass"]:
            pytest.skip(printable(gist(unproven[0].detail or unproven[0].status)))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _described(rows: list[CaseResult]) -> str:
    lines = []
    for row in rows:
        lines.append(f"{row.status} on {row.host}: {row.detail}")
        for finding in filter(lambda each: each.blocks, row.findings):
            lines += [f"  {finding.kind} in {finding.place}: {finding.message}", f"  Fix: {finding.fix}"]
    return printable("\n".join(lines))
