"""One run of a scorer's entrypoint, in a sandbox of its own, and the checks on what it reports."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from ghostlab_formats.document import json_text
from ghostlab_formats.errors import UsageError
from ghostlab_formats.ids import first_repeated
from ghostlab_formats.parsing.nesting import is_deeper_than
from ghostlab_formats.parsing.reader import parse_document
from ghostlab_formats.scoring.score_report import REPORT_FILE, EntrypointRun, ScorerOutput, ScorerRun
from ghostlab_formats.scoring.scorer import Scorer
from ghostlab_formats.security.sandbox import SANDBOX_ROOT, Guarantee, Program, SandboxNeed
from ghostlab_formats.text.wording import gist
from ghostlab_runtime.work import Work
from ghostlab_sandbox import Completed, Sandbox, TooLargeError, lease
from ghostlab_scorer.failures import NoScoreError
from ghostlab_wire.v1.scorer import ScoreCandidateRequest

ROOTS = {name: f"{SANDBOX_ROOT}/{name}" for name in ("candidate", "scorer", "fixtures", "input", "output")}
REPO = f"{ROOTS['candidate']}/repo"
LARGEST_REPORT = 4 * 2**20
DEEPEST_REPORT = 100

_ISOLATION: list[Guarantee] = ["private_files", "no_network", "no_process_left", "nested_confinement"]
_BEFORE_A_ROOT = re.compile(rf"(?<![\w./}})-])(?=/(?:{'|'.join(ROOTS)})(?![\w.-]))")


@dataclass
class ScorerInputs:
    """What each run of the entrypoint gets, and what they have all logged."""

    work: Work
    request: ScoreCandidateRequest
    record: ScorerRun
    candidate: Path
    package: Path
    trace: str | None
    logs: dict[str, str] = field(default_factory=dict)

    async def run(self, number: int) -> ScorerOutput:
        scoring, sandbox = self.request.scoring, None
        prefix = "scorer" if number == 1 else f"scorer-{number}"
        argv = [_BEFORE_A_ROOT.sub(SANDBOX_ROOT, word) for word in scoring.scorer.entrypoint]
        # On the user's machine a sandbox shows only declared programs, and a script may start the user's Python.
        programs = [Program(argv=words, cwd=ROOTS["output"]) for words in (argv, ["python3"])]
        need = SandboxNeed(config=scoring.sandbox, programs=programs, require=_ISOLATION)
        try:
            async with lease(self.work, need) as sandbox:
                self.record.isolation = sandbox.record
                done = await self._execute(sandbox, argv)
                self.logs |= {f"{prefix}-stdout.txt": done.stdout, f"{prefix}-stderr.txt": done.stderr}
                _check_exit(done, scoring.scorer)
                return checked_output(await _report_in(sandbox), scoring.scorer)
        finally:
            if sandbox:
                self.logs[f"{prefix}-sandbox.log"] = sandbox.log

    async def _execute(self, sandbox: Sandbox, argv: list[str]) -> Completed:
        await sandbox.put_archive(self.package, SANDBOX_ROOT)
        await sandbox.put_archive(self.candidate, REPO)
        await sandbox.put_files(self._inputs())
        for root in ("fixtures", "output"):
            await sandbox.make_folder(ROOTS[root])
        env = {f"GHOSTLAB_{name.upper()}_ROOT": path for name, path in ROOTS.items()}
        env |= {"GHOSTLAB_SECURE_EXEC": sandbox.secure_exec, "HOME": "/tmp", "TMPDIR": "/tmp"}
        done = await sandbox.run(
            Program(argv=argv, env=env, cwd=ROOTS["output"]),
            timeout=self.request.scoring.scorer.runtime.timeout_seconds,
            writable=[ROOTS["output"], "/tmp"],
        )
        self.record.deterministic = EntrypointRun(
            exit_code=done.exit_code, timed_out=done.timed_out, duration_ms=round(done.duration_ms)
        )
        return done

    def _inputs(self) -> dict[str, str | bytes]:
        request, folder = self.request, ROOTS["input"]
        given = {
            "task_path": ("task.json", request.scoring.task),
            "trace_path": ("aut-events.jsonl", self.trace),
            "resource_usage_path": (
                "resources.json",
                None if request.resources is None else json.dumps(request.resources),
            ),
        }
        index = {
            "schema_version": "retro-score-input-v1",
            "task_id": request.scoring.scorer.task_id,
            "attempt_id": request.attempt_id,
            "repo_path": REPO,
            **{key: None if text is None else f"{folder}/{name}" for key, (name, text) in given.items()},
            "seed": request.seed,
        }
        self.record.hashes["score_input_sha256"] = hashlib.sha256(json_text(index).encode()).hexdigest()
        files = {name: text for name, text in given.values() if text is not None} | {
            "score-input.json": json_text(index)
        }
        return {f"{folder}/{name}": text for name, text in files.items()}


def checked_output(content: bytes, scorer: Scorer) -> ScorerOutput:
    try:
        if is_deeper_than(data := json.loads(content), DEEPEST_REPORT):
            raise UsageError(f"The scorer's {REPORT_FILE} is nested over {DEEPEST_REPORT} levels deep, the limit.")
        output = parse_document(data, ScorerOutput, f"The scorer's {REPORT_FILE}")
    except (ValueError, RecursionError) as error:
        raise NoScoreError("scorer_error", f"The scorer's {REPORT_FILE} is not JSON: {error}") from None
    except UsageError as error:
        raise NoScoreError("scorer_error", str(error)) from None
    if problem := _departure(output, scorer):
        raise NoScoreError("scorer_error", f"The scorer's {REPORT_FILE} {problem}.")
    if output.status != "scored":
        raise NoScoreError(output.status, " ".join([f"The scorer reported {output.status}.", *output.warnings]))
    return output


def _departure(output: ScorerOutput, scorer: Scorer) -> str | None:
    reported = [mark.id for mark in output.components]
    if output.task_id != scorer.task_id:
        return f"is for the task {output.task_id!r}, not {scorer.task_id!r}"
    if undeclared := set(reported) - {component.id for component in scorer.components}:
        return f"has the component {min(undeclared)!r}, which scorer.json does not declare"
    if repeated := first_repeated(reported):
        return f"has the component {repeated!r} twice"
    gates = {component.id for component in scorer.components if component.hard_gate and component.kind != "judge"}
    if output.status == "scored" and (omitted := gates - set(reported)):
        return f"leaves out the hard gate {min(omitted)!r}"
    return None


def _check_exit(done: Completed, scorer: Scorer) -> None:
    if done.timed_out:
        seconds = scorer.runtime.timeout_seconds
        raise NoScoreError("scorer_timeout", f"The scorer ran for {seconds:g} s, its `runtime.timeout_seconds`.")
    if done.truncated:
        raise NoScoreError("scorer_error", "The scorer printed without end, and was stopped.")
    if done.exit_code:
        raise NoScoreError("scorer_error", f"The scorer exited with code {done.exit_code}. {gist(done.stderr)}".strip())


async def _report_in(sandbox: Sandbox) -> bytes:
    try:
        return await sandbox.read_file(f"{ROOTS['output']}/{REPORT_FILE}", limit=LARGEST_REPORT)
    except TooLargeError as error:
        raise NoScoreError("scorer_error", str(error)) from None
    except OSError:
        raise NoScoreError("scorer_error", f"The scorer wrote no {REPORT_FILE} in $GHOSTLAB_OUTPUT_ROOT.") from None
