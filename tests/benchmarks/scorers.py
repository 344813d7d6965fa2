"""Times a trivial scorer on bubblewrap, with the services up: python tests/benchmarks/scorers.py [CANDIDATES]"""

import asyncio
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from ghostlab._internal.inputs.participants import ParticipantResolver
from ghostlab._internal.inputs.scorers import read_scoring, upload_tree
from ghostlab._internal.lab.embedded import embedded_connection
from ghostlab_client.lab import Lab
from ghostlab_formats.security.secrets import Secrets
from ghostlab_runtime.logs import configure_logs
from ghostlab_sandbox.trees import Tree
from ghostlab_wire.v1.scorer import ScoreCandidateRequest

TASK = {"schema_version": "retro-benchmark-task-v1", "task_id": "t"}
SCORER = {
    **TASK,
    "schema_version": "retro-scorer-v1",
    "mode": "deterministic",
    "entrypoint": ["python3", "/scorer/grade.py"],
    "components": [{"id": "c", "kind": "deterministic", "weight": 1}],
}
REPORT = {
    **TASK,
    "schema_version": "retro-score-report-v1",
    "status": "scored",
    "components": [{"id": "c", "value": 1}],
}


async def main(folder, candidates):
    (folder / "task.json").write_text(json.dumps(TASK))
    (folder / "scorer.json").write_text(json.dumps(SCORER))
    (folder / "grade.py").write_text(f"open('score-report.json', 'w').write({json.dumps(REPORT)!r})")
    async with embedded_connection() as connection:
        lab = Lab(connection)
        scoring = await read_scoring(
            folder / "task.json", folder, ParticipantResolver(lab.upload, Secrets(), "bubblewrap")
        )

        async def seconds_for(number):
            started = time.perf_counter()
            with Tree() as tree:
                tree.put_file("answer.txt", b"%d" % number)
                candidate = await upload_tree(tree, lab.upload)
            scored = await lab.run(ScoreCandidateRequest(scoring=scoring, candidate=candidate, attempt_id="a"))
            assert scored.report.score_total == 1, scored.run.error
            return time.perf_counter() - started

        _, *times = [await seconds_for(number) for number in range(candidates + 1)]
    print(f"a candidate: median {statistics.median(times):.3f} s, best {min(times):.3f} s, worst {max(times):.3f} s")
    print(f"load average: {os.getloadavg()[0]:.1f}")


configure_logs("warning")
with tempfile.TemporaryDirectory() as name:
    asyncio.run(main(Path(name), int(sys.argv[1]) if sys.argv[1:] else 20))
