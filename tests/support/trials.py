"""Jobs of persona trials, made by hand or by a seeded generator."""

import json
import random

from ghostlab._internal.trials.job import read_job
from ghostlab_formats.trials.job import TrialJob
from ghostlab_reporting.personas.aggregation import AggregationBuilder
from support.conversations import write

SKILLS = ["Novice", "Home cook", "Chef"]
DIMENSIONS = {
    "skill": SKILLS,
    "age_bracket": ["18-29", "30-44", "45-59", "60+"],
    "diet": ["Any", "Vegetarian", "Vegan"],
    "household": ["Alone", "Couple", "Family"],
    "device": ["Phone", "Tablet"],
    "budget": ["Tight", "Middling", "Ample"],
}
REMARKS = ["I never found the oven setting", "The steps were fine once I reread them", "Dinner was ready early"]
SCHEMA = """\
fields:
  - key: overallExperienceRating
    prompt: How was it, out of ten?
    kind: integer
    minimum: 1
    maximum: 10
    explanation: {key: reason, prompt: Why that score?}
  - {key: wouldReturn, prompt: "Would you cook with it again?", kind: enum, choices: [yes, maybe, no]}
  - {key: feltUnderstood, prompt: "Did it understand you?", kind: boolean, required: false}
"""
BY_SKILL = {
    "id": "why",
    "title": "Reasons by skill",
    "targetFacetKey": "feedback_reason",
    "groupByPersonaDimension": "skill",
}
OVEN = {"targetFacetKey": "outcome_reason", "groupByFacetKey": "outcome_status", "signals": [{"key": "oven"}]}
RULES = [
    {
        "match": {"contextType": "user_feedback"},
        "distributions": [{"facetKey": "overall_experience_rating", "title": "Rating"}, {"facetKey": "would_return"}],
        "summaryAnalyses": [BY_SKILL | {"summaryKind": "llm_bucket_summary"}],
    },
    {"match": {"contextType": "task_outcome"}, "signalScans": [OVEN]},
]


def facet(key, value, kind=None, role="primary", **more):
    kind = kind or ("numerical" if type(value) in (int, float) else "categorical")
    return {"key": key, "label": key.replace("_", " ").capitalize(), "kind": kind, "role": role, "value": value} | more


def text(key, value, explains=None):
    return facet(key, value, "textual", "explanation", explainsFacetKey=explains)


def output(*facets, key="task_outcome", **more):
    context = {"key": key, "label": key.replace("_", " ").capitalize(), "contextType": key, "facets": list(facets)}
    return {"contexts": [context | more]}


def write_policy(root, *rules):
    return write(root / "task/reporting.json", {"contextRules": list(rules)})


def write_trial(root, name, facts, dimensions=None, feedback=None, *, persona=None, completed=True):
    folder, persona_path = root / "job" / str(name).zfill(5), f"pool/persona_{persona or name}.yaml"
    (root / "task/input").mkdir(parents=True, exist_ok=True)
    who = {} if dimensions is None else {"persona_path": persona_path}
    write(folder / "config.json", {"task": {"path": "task"}, "agent": {"kwargs": who}})
    if dimensions is not None:
        (root / persona_path).parent.mkdir(exist_ok=True)
        lines = "".join(f"  {key}: {json.dumps(value)}\n" for key, value in dimensions.items())
        (root / persona_path).write_text(f"source: synthetic\ndimensions:\n{lines}")
    files = {"result.json": {} if completed else None, "verifier/structured_output.json": facts}
    for path, data in (files | {"artifacts/app/output/user_feedback.json": feedback}).items():
        if data is not None:
            write(folder / path, data)
    return folder


def cooks(trials, seed=0, dimensions=6, effect=1.5):
    """Facts, dimensions and a self-report for each. Only `skill` matters, and no two answers are alike."""
    rng = random.Random(seed)
    for number in range(trials):
        persona = {key: rng.choice(values) for key, values in DIMENSIONS.items()}
        persona |= {f"trait_{n}": rng.choice(["Low", "Mid", "High"]) for n in range(dimensions - len(DIMENSIONS))}
        rating = min(max(round(rng.gauss(6 + effect * (SKILLS.index(persona["skill"]) - 1), 1.7)), 1), 10)
        mood = (rating > 4) + (rating > 7)
        facts = output(
            facet("outcome_status", ["unresolved", "partially_resolved", "resolved"][mood]),
            facet("minutes", round(rng.lognormvariate(3, 0.5), 1), role="score", unit="min"),
            facet("burnt", rng.random() < 0.05, role="evidence"),
            text("outcome_reason", f"{REMARKS[mood]} (recipe {number}).", "outcome_status"),
            text("notes", f"Opened {rng.randint(2, 9)} pages on visit {number}."),
        )
        answers = {"overallExperienceRating": rating, "reason": f"{REMARKS[mood]} on day {number}."}
        yield (
            facts,
            persona,
            answers | {"wouldReturn": ["no", "maybe", "yes"][mood], "feltUnderstood": rng.random() < 0.6},
        )


def write_cooks(root, trials=60, **options):
    for number, trial in enumerate(cooks(trials, **options)):
        write_trial(root, number, *trial)
    (root / "task/input/self_report_schema.yaml").write_text(SCHEMA)
    write(
        root / "task/persona_strategy.json", {"dimensionFilters": {key: DIMENSIONS[key] for key in ("skill", "diet")}}
    )
    write_policy(root, *RULES)
    return root / "job"


def aggregation_of(root):
    return AggregationBuilder(TrialJob.model_validate(json.loads(read_job(root / "job", root).to_bytes())))


def aggregate(root):
    """aggregation.json, with its contexts and fields by key."""
    data = json.loads(json.dumps(aggregation_of(root).to_data(), allow_nan=False))
    return data | {name: {each["key"]: each for each in data[name]} for name in ("contexts", "fields")}


def gaps_among(trials, repeats=1):
    """What differs, with no file written."""
    trials = list(trials)
    rows = [
        {"completed": True, "persona": place, "output": facts, "feedback": feedback}
        for place, (facts, _, feedback) in enumerate(trials)
    ]
    personas = [persona for _, persona, _ in trials]
    return AggregationBuilder(
        TrialJob(name="job", trials=rows * repeats, tasks={}, personas=personas, problems=[])
    ).what_differs["gaps"]
