import random
from statistics import mean

import pytest
from scipy import stats

from support.trials import SKILLS, aggregate, cooks, facet, gaps_among, output, write_trial


def scored(scores_by_segment, key="score"):
    return [
        (output(facet(key, score)), {"team": name}, None)
        for name, scores in scores_by_segment.items()
        for score in scores
    ]


def test_the_planted_effect_is_found_and_false_gaps_keep_to_the_stated_rate():
    found = [gaps_among(cooks(60, seed)) for seed in range(40)]
    ratings = [gap for gaps in found for gap in gaps if gap["facetKey"] == "overall_experience_rating"]
    planted = [gap for gap in ratings if gap["dimension"] == "skill"]
    assert len(planted) >= 34
    assert all(SKILLS.index(gap["higher"]["bucket"]) > SKILLS.index(gap["lower"]["bucket"]) for gap in planted)
    assert mean(mean([gap["dimension"] != "skill" for gap in gaps] or [0]) for gaps in found) <= 0.05


def test_rare_answers_in_small_segments_of_many_dimensions_are_not_gaps():
    def trials(rng):
        for _ in range(120):
            persona = {f"d{n}": rng.choices("abc", [90, 7, 3])[0] for n in range(100)} | {
                "town": str(rng.randrange(40))
            }
            yield (
                output(facet("burnt", rng.random() < 0.03), facet("errors", rng.choices([0, 1, 50], [94, 4, 2])[0])),
                persona,
                None,
            )

    assert sum(bool(gaps_among(trials(random.Random(seed)))) for seed in range(10)) <= 2


def test_the_p_value_is_that_of_the_kruskal_wallis_test():
    scores = {"a": [1, 2, 2, 3, 4, 5], "b": [4, 6, 7, 7, 9], "c": [3, 5, 8, 8]}
    (gap,) = gaps_among(scored(scores))
    assert gap["pValue"] == pytest.approx(stats.kruskal(*scores.values()).pvalue, rel=0.01)


def test_a_persona_counts_once_however_often_it_is_run():
    trials = scored({"a": [1, 4, 6], "b": [3, 5, 9]})
    assert gaps_among(trials, repeats=30) == []
    assert len(gaps_among(trials * 30)) == 1


def test_segments_have_their_size_and_an_interval(tmp_path):
    answers = {"ann": ("a", [1, 3, 5]), "bo": ("a", [4]), "cy": ("a", [8]), "di": ("b", [9])}
    for name, (team, scores) in answers.items():
        for number, score in enumerate(scores):
            facts = output(facet("score", score), facet("high", score > 3))
            write_trial(tmp_path, f"{name}{number}", facts, {"team": team}, persona=name)
    numbers, shares = aggregate(tmp_path)["contexts"]["task_outcome"]["personaDistributionOptions"]
    many, lone = numbers["buckets"]
    assert (many["count"], many["personaCount"], many["numerical"]["avg"]) == (5, 3, 4.2)
    low, high = stats.ttest_1samp([3, 4, 8], 0).confidence_interval()
    assert many["interval"] == pytest.approx({"estimate": 5, "low": low, "high": high}, abs=1e-4)
    margin = stats.t.ppf(0.975, 3) * stats.tstd([3, 4, 8, 9])
    assert lone["interval"] == pytest.approx({"estimate": 9, "low": 9 - margin, "high": 9 + margin}, abs=1e-4)
    wilson = stats.binomtest(1, 1).proportion_ci(method="wilson")
    assert shares["buckets"][1]["intervals"][0] == {
        "value": "true",
        "estimate": 1,
        "low": round(wilson.low, 4),
        "high": 1,
    }


def test_personas_that_only_share_a_file_name_are_told_apart(tmp_path):
    for number, team in enumerate("aab"):
        write_trial(tmp_path, number, output(facet("score", 1)), {"team": team})
        (tmp_path / f"pool/{number}").mkdir()
        (tmp_path / f"pool/persona_{number}.yaml").rename(tmp_path / f"pool/{number}/persona_x.yaml")
        config = tmp_path / f"job/0000{number}/config.json"
        config.write_text(config.read_text().replace(f"persona_{number}", f"{number}/persona_x"))
    assert aggregate(tmp_path)["personas"]["count"] == 2
