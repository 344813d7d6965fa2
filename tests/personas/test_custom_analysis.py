import asyncio
import json
import threading

import pytest

from ghostlab._internal.trials.job import read_job
from ghostlab_models.scripted import ModelReply
from ghostlab_wire.v1.reporting import AggregateJobRequest
from support.trials import BY_SKILL, RULES, write_cooks, write_policy


@pytest.fixture
def job(tmp_path):
    return write_cooks(tmp_path, 50)


@pytest.fixture
def run(lab, job):
    async def run(model=None, **options):
        await lab.run(
            AggregateJobRequest(job=await lab.upload(read_job(job).to_bytes()), model=model), folder=job, **options
        )
        return written(job)

    return run


def written(job):
    data = json.loads((job / "aggregation.json").read_text())
    units = [unit for context in data["contexts"] for unit in context.get("summaries", []) + context.get("judges", [])]
    return data["reporting"], {unit["id"].rpartition(".")[2]: unit for unit in units}


async def test_the_model_writes_each_unit_once_for_each_model_and_policy(run, endpoint, job):
    state, units = await run(endpoint.choice("one"))
    assert (state["status"], state["completedUnits"]) == ("completed", 4)
    assert [each["summary"] for each in units["why"]["buckets"]] == [
        f"About {each['bucket']}." for each in units["why"]["buckets"]
    ]
    scan = units["judge_1"]
    unresolved = next(each for each in scan["buckets"] if each["bucket"] == "unresolved")
    assert scan["signalStats"][0]["present"] == unresolved["signalStats"][0]["present"] == unresolved["count"]
    assert (scan["signalStats"][0]["total"], scan["overallAssessment"]) == (50, "Merged.")

    endpoint.requests.clear()
    assert (await run(endpoint.choice("one")))[1] == (await run())[1] == units
    assert endpoint.requests == []

    write_policy(
        job.parent,
        RULES[1],
        RULES[0] | {"summaryAnalyses": [BY_SKILL | {"summaryKind": "llm_x", "instruction": "New"}]},
    )
    assert (await run())[0]["status"] == "partial"
    await run(endpoint.choice("one"))
    assert [json.loads(request.prompt)["instruction"] for request in endpoint.requests] == ["New"]
    assert (await run(endpoint.choice("two")))[1]["why"]["overall"]["summary"] == "By two."

    endpoint.requests.clear()
    write_policy(job.parent, *RULES)
    assert ((await run(endpoint.choice("one")))[1], endpoint.requests) == (units, [])


async def test_the_statistics_can_be_read_while_the_model_works(run, endpoint, job):
    answer, released, told = endpoint.script, threading.Event(), asyncio.Event()
    endpoint.script = lambda request: released.wait(120) and answer(request)
    running = asyncio.create_task(
        run(endpoint.choice(), on_event=lambda event: event.kind == "analyses" and told.set())
    )
    async with asyncio.timeout(120):
        await told.wait()
    meanwhile, page = written(job)[0], (job / "aggregation.html").read_text()
    released.set()
    assert (meanwhile["status"], "has 4 of 4 to go" in page) == ("ready", True)
    assert (await running)[0]["status"] == "completed"


async def test_a_text_that_the_model_skips_fails_its_unit_and_no_other(run, endpoint):
    answer = endpoint.script
    endpoint.script = lambda request: (
        {"overall": "", "texts": []} if request.schema_name == "ScannedTexts" else answer(request)
    )
    state, units = await run(endpoint.choice())
    assert (state["status"], state["completedUnits"]) == ("completed_with_errors", 3)
    assert (units["judge_1"]["signalStats"], "each id from 0 to 39" in units["judge_1"]["error"]) == ([], True)


def test_no_model_is_asked_unless_that_is_enabled(cli, endpoint, job):
    ended = cli("aggregate", job, "--json", env=endpoint.env)
    assert json.loads(ended.stdout)["what_differs"]["gaps"][0]["dimension"] == "skill"
    assert (endpoint.requests, written(job)[0]["status"]) == ([], "ready")
    assert sorted(path.name for path in job.iterdir() if path.is_file()) == ["aggregation.html", "aggregation.json"]
    refused = cli("aggregate", job, "--model", "openai:x")
    assert (refused.returncode, "Add --llm" in refused.stderr) == (2, True)


def test_a_failure_is_kept_in_the_status_file_until_a_run_succeeds(any_cli, endpoint, job):
    answer, endpoint.script = endpoint.script, lambda _: ModelReply(status=401)
    env = endpoint.env | {"PLAYGROUND_REPORTING_ENABLE_LLM": "1", "PLAYGROUND_REPORTING_LLM_MODEL": "openai/mini"}
    assert any_cli("aggregate", job, env=env).returncode == 1
    status = json.loads((job / "reporting_status.json").read_text())
    assert (status["status"], status["model"], written(job)[0]["status"]) == ("failed", "openai:mini", "failed")
    endpoint.script = answer
    assert any_cli("aggregate", job, "--llm", env=endpoint.env).returncode == 0
    assert (written(job)[0]["model"], (job / "reporting_status.json").exists()) == ("openai:gpt-4o-mini", False)
