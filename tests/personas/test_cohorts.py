from collections import Counter

import pytest

from ghostlab_formats.parsing.yaml_data import load_yaml
from ghostlab_formats.trials.cohort import PoolPersona, Strategy, draw
from ghostlab_formats.trials.questions import SelfReportSchema
from support.trials import SCHEMA, SKILLS, cooks

POOL = {
    f"p{number}": PoolPersona(dimensions=persona, source="panel" if number % 2 else "synthetic")
    for number, (_, persona, _) in enumerate(cooks(200))
}
FILTERS = {"skill": SKILLS, "device": ["Phone", "Tablet"], "diet": ["Any", "Vegan"]}
STRATIFIED = {"defaultMode": "stratified", "dimensionFilters": FILTERS, "stratifyFields": ["skill", "device"]}


def cohort(pool=POOL, **strategy):
    return draw(Strategy.model_validate(STRATIFIED | strategy), pool)


def cells(ids):
    return sorted(Counter((POOL[each].dimensions["skill"], POOL[each].dimensions["device"]) for each in ids).values())


def test_each_cell_gets_its_share_of_those_that_pass_the_filters():
    drawn = cohort(sampleSizePerValueGroup=3, sources=["panel"])
    assert (cells(drawn.ids), drawn.shortfalls) == ([3] * 6, [])
    assert {(POOL[each].source, POOL[each].dimensions["diet"]) for each in drawn.ids} == {
        ("panel", "Any"),
        ("panel", "Vegan"),
    }
    assert cells(cohort(sampleSize=14).ids) == [2, 2, 2, 2, 3, 3]


def test_the_seed_alone_decides_who_is_drawn():
    first = cohort(sampleSize=12, seed=1)
    assert first == cohort(dict(reversed(POOL.items())), sampleSize=12, seed=1)
    assert first != cohort(sampleSize=12, seed=2)


@pytest.mark.parametrize(("mode", "size"), [("single", 1), ("random", 9)])
def test_the_other_modes_draw_from_all_that_pass(mode, size):
    assert len(set(cohort(defaultMode=mode, sampleSize=9).ids)) == size


def test_a_cell_that_the_pool_cannot_fill_is_named():
    drawn = cohort(dimensionFilters=FILTERS | {"device": ["Phone", "Watch"]}, sampleSizePerValueGroup=2)
    assert cells(drawn.ids) == [2] * 3
    assert "3 of 6 cells: Novice / Watch has 0" in drawn.shortfalls[0]


@pytest.mark.parametrize(
    ("strategy", "cause"),
    [
        ({"dimensionFilters": {}}, "needs `dimensionFilters` or a `cohortId`"),
        ({"stratifyFields": []}, "needs `stratifyFields`"),
        ({"stratifyFields": ["budget"]}, "list its values"),
        ({"sampleSize": 5}, "at least 6"),
        ({"sampleSizePerValueGroup": 1}, "not both"),
        ({"dimensionFilters": FILTERS | {"budgets": ["Tight"]}}, "Did you mean 'budget'"),
        ({"dimensionFilters": FILTERS | {"diet": ["vegan"]}}, "The pool has: .*Vegan"),
    ],
)
def test_a_strategy_that_cannot_draw_says_why(strategy, cause):
    with pytest.raises(ValueError, match=cause):
        cohort(**{"sampleSize": 6} | strategy)


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ({"overallExperienceRating": "7", "wouldReturn": "Yes", "feltUnderstood": "no"}, [7, "yes", False]),
        ({"overallExperienceRating": 11, "wouldReturn": "never", "feltUnderstood": 1, "reason": " "}, []),
        ({"overallExperienceRating": 6.5, "reason": None, "other": "x"}, []),
        ({"overallExperienceRating": True, "reason": "Slow"}, ["Slow"]),
    ],
)
def test_an_answer_that_does_not_fit_is_missing_and_never_mended(reply, kept):
    assert list(SelfReportSchema.model_validate(load_yaml(SCHEMA)).answers_in(reply).values()) == kept
