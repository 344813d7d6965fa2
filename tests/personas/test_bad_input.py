import pytest

from ghostlab._internal.trials.job import read_job
from ghostlab_formats.errors import UsageError
from support.trials import aggregate, facet, output, text, write_policy, write_trial


@pytest.fixture
def job(tmp_path):
    for number in range(3):
        facts = output(facet("score", number), facet("mood", "calm"), text("why", "It was so."))
        write_trial(tmp_path, number, facts, {"diet": f"d{number}"}, {"trustLevel": 5})
    return tmp_path


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("task/reporting.json", '{"contextRules": [', "ends too early"),
        ("task/reporting.json", '{"contextRules": [{"match": {}, "distributions": [{}]}]}', "facetKey' is missing"),
        ("task/reporting.toml", "contextRules = [", "not valid TOML"),
        ("task/persona_strategy.json", '{"stratifyFields": ["diets"]}', "Did you mean 'diet'?"),
        ("task/input/self_report_schema.yaml", "fields: [{key: a, prompt: b, explains: c}]", "which is no field"),
        ("pool/persona_1.yaml", "dimensions: [a]", "'dimensions' must be a mapping"),
        ("job/00001/config.json", '{"task": {"path": "gone"}}', "Give --root"),
        ("job/00001/config.json", '{"task": {"path": "a\\u0000\\ud800"}}', "Give --root"),
        ("job/00001/artifacts/app/output/user_feedback.json", '{"trustLevel": NaN}', "'trustLevel' is 'NaN'"),
        ("job/00001/artifacts/app/output/user_feedback.json", '{"trustLevel": "4"}', "not a number"),
        ("job/aggregation.json", "[]", "must be a mapping"),
    ],
)
def test_a_broken_file_is_named_and_the_rest_aggregates(job, name, content, cause):
    (job / name).write_text(content)
    result = aggregate(job)
    (problem,) = result["problems"]
    assert problem.startswith(str(job / name))
    assert cause in problem
    assert result["fields"]["task_outcome.score"]["numerical"]["count"] == 3


@pytest.mark.parametrize(
    "wrong",
    [
        {"value": float("nan")},
        {"value": float("-inf")},
        {"value": 10**400},
        {"kind": "number"},
        {"scaleMin": float("nan")},
    ],
)
def test_a_broken_facet_costs_only_itself(job, wrong):
    folder = write_trial(job, 3, output(facet("score", 50) | wrong, facet("mood", "cross")))
    result = aggregate(job)
    (problem,) = result["problems"]
    assert problem.startswith(f"{folder}/verifier/structured_output.json: contexts[0], facet 'score'")
    assert result["fields"]["task_outcome.score"]["numerical"]["max"] == 2
    assert result["fields"]["task_outcome.mood"]["presentCount"] == 4


def test_a_number_in_quotes_is_not_left_out_in_silence(job):
    folder = write_trial(job, 3, output(facet("score", 50) | {"value": "50"}))
    result = aggregate(job)
    (problem,) = result["problems"]
    assert problem.startswith(f"{folder}/verifier/structured_output.json: facet 'score' is numerical")
    assert result["fields"]["task_outcome.score"]["numerical"]["count"] == 3


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"distributions": [{"facetKey": "scor"}]}, "Did you mean 'score'?"),
        ({"distributions": [{"facetKey": "why"}]}, "'why' is textual"),
        ({"distributions": [{"facetKey": "score", "groupByPersonaDimension": "town"}]}, "There are: diet."),
        ({"summaryAnalyses": [{"targetFacetKey": "score"}]}, "a summary needs a textual one"),
        ({"summaryAnalyses": [{"targetFacetKey": "why", "groupByFacetKey": "x"}]}, "no trial has the facet 'x'"),
        ({"signalScans": [{"targetFacetKey": "why", "groupByMode": "bands"}]}, "nothing is grouped"),
        ({"match": None}, "has no `match`"),
        ({"match": {"contextType": "Task_outcomes "}}, "Did you mean 'task_outcome'?"),
    ],
)
def test_a_directive_that_cannot_apply_is_named(job, rule, cause):
    good = {"match": {}, "distributions": [{"facetKey": "mood", "groupByPersonaDimension": "diet"}]}
    absent = {"match": {"contextType": "decision"}, "distributions": [{"facetKey": "basis"}]}
    path = write_policy(job, {"match": {}} | rule, good, absent)
    result = aggregate(job)
    (problem,) = result["problems"]
    assert problem.startswith(str(path))
    assert cause in problem
    assert [table["facetKey"] for table in result["contexts"]["task_outcome"]["personaDistributions"]] == ["mood"]


def test_a_folder_that_is_no_job_is_refused(job):
    with pytest.raises(UsageError, match=f"holds no trials. Did you mean {job}/job"):
        read_job(job)
    with pytest.raises(UsageError, match="no such folder"):
        read_job(job / "job", root=job / "gone")


OUT_OF_TEN = "fields: [{key: rating, prompt: How was it, kind: integer, minimum: 1, maximum: 10}]"


@pytest.mark.parametrize(
    ("file", "declaration", "trial_of"),
    [
        ("self_report_schema.yaml", OUT_OF_TEN, lambda n: (output(facet("mood", "calm")), {"rating": n})),
        ("self_report_schema.yaml", OUT_OF_TEN, lambda n: (output(facet("rating", n), key="user_feedback"), None)),
        ("unused", "", lambda n: (output(facet("rating", n, scaleMin=1, scaleMax=10)), None)),
        ("unused", "", lambda n: (output(facet("rating", n), scaleMin=1, scaleMax=10), None)),
        (
            "questionnaire.yaml",
            "questions: [{id: q, minValue: 1, maxValue: 10}]",
            lambda n: (output(facet("rating", n), key="question.q"), None),
        ),
    ],
    ids=["self-report", "verifier's feedback", "facet", "context", "questionnaire"],
)
def test_a_number_off_its_declared_scale_is_named_and_not_counted(tmp_path, file, declaration, trial_of):
    ratings = {"low": [1, 2, 3, 2, 3, 2, 55], "high": [10, 8, 9, 8, 9, 8, 0]}
    for group, given in ratings.items():
        for number, rating in enumerate(given):
            facts, feedback = trial_of(rating)
            write_trial(tmp_path, f"{group}{number}", facts, {"group": group}, feedback)
    (tmp_path / "task/input" / file).write_text(declaration)
    result = aggregate(tmp_path)
    (field,) = (field for key, field in result["fields"].items() if key.endswith(".rating"))
    assert (field["presentCount"], field["numerical"]["min"], field["numerical"]["max"]) == (12, 1, 10)
    assert ["outside its scale from 1 to 10" in problem for problem in result["problems"]] == [True, True]
    assert [each["higher"]["bucket"] for each in result["whatDiffers"]["gaps"]] == ["high"]
