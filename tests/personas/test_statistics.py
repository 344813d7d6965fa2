import pytest

from ghostlab_reporting.personas.stats import bands_of, categorical, numerical, textual
from support.conversations import write
from support.trials import SCHEMA, aggregate, facet, output, text, write_policy, write_trial


def rows(stats):
    return [(row["value"], row["count"]) for row in stats["counts"]]


def sizes(buckets, name="bucket"):
    return [(bucket[name], bucket["count"]) for bucket in buckets]


def test_numbers_have_the_population_deviation_and_skip_what_is_no_number():
    stats = numerical([4, 2.5, 4.0, 9.5, True, "7"])
    assert [stats[key] for key in ("count", "min", "max", "avg", "std")] == [4, 2.5, 9.5, 5, 2.6693]
    assert rows(stats) == [("2.5", 1), ("4", 2), ("9.5", 1)]
    assert numerical(["7"]) == {"count": 0, "min": None, "max": None, "avg": None, "std": None, "counts": []}


def test_categories_tie_by_first_appearance_and_each_item_of_a_list_counts():
    stats = categorical(["tea", True, ["Tea", "tea", None], 1])
    assert rows(stats) == [("tea", 2), ("true", 1), ("Tea", 1), ("(missing)", 1), ("1", 1)]
    assert (stats["count"], stats["distinctCount"]) == (6, 5)


def test_texts_that_differ_in_a_word_stay_apart():
    stats = textual(["I hated it", "I loved it", "I  loved it", *"abcd"])
    assert (stats["count"], stats["uniqueCount"]) == (7, 6)
    assert stats["samples"] == ["I loved it", "I hated it", "a", "b", "c"]


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([1, 2, 4, 4, 7, 7], ["Low (1-2)", "Medium (4)", "High (7)"]),
        ([0.25, 0.25, 3], ["Lower (0.2)", "Higher (3)"]),
        ([1, 9, 9], []),
        ([5, 5], []),
        ([], []),
    ],
)
def test_bands_hold_about_a_third_each(values, labels):
    assert [band.label for band in bands_of(values)] == labels


def test_only_ready_trials_count(tmp_path):
    write_trial(tmp_path, 0, output(facet("score", 0), facet("flag", False), facet("blank", " ")))
    write_trial(tmp_path, 1, output(facet("score", 4)), completed=False)
    write_trial(tmp_path, 2, output(facet("score", 100)) | {"presenceCheck": {"passed": False}})
    write_trial(tmp_path, 3, None, feedback={"trustLevel": 3})
    for name in ("_inputs", "_generated", ".cache"):
        (tmp_path / "job" / name).mkdir()
    result = aggregate(tmp_path)
    assert list(result["coverage"].values()) == [4, 3, 1, 2, 2]
    counts = {field["facetKey"]: (field["presentCount"], field["missingCount"]) for field in result["fields"].values()}
    assert counts == {"score": (2, 0), "flag": (1, 1), "blank": (0, 2)}
    assert result["fields"]["task_outcome.score"]["numerical"]["avg"] == 2
    assert (result["problems"], result["reporting"]["status"]) == ([], "not_applicable")


def test_later_trials_fill_in_what_the_first_left_out_and_codes_become_categories(tmp_path):
    for number, more in enumerate([{"role": None}, {"role": "primary", "scaleMax": 7, "label": "Later"}]):
        codes = [facet(key, "hard_stop", "textual", role) for key, role in (("code", "primary"), ("quote", "evidence"))]
        shop = facet("decision_subject_label", "The Corner Shop", "TEXTUAL", "evidence")
        write_trial(tmp_path, number, output(facet("score", 1) | more, *codes, shop))
    fields = {field["facetKey"]: field for field in aggregate(tmp_path)["fields"].values()}
    assert [fields["score"][key] for key in ("role", "scaleMax", "label")] == ["primary", 7, "Score"]
    kinds = [fields[key]["kind"] for key in ("code", "quote", "decision_subject_label")]
    assert kinds == ["categorical", "textual", "categorical"]


def test_the_older_form_of_an_output_is_read(tmp_path):
    write_trial(tmp_path, 0, {"fields": [facet("cart.total", 3, group="cart"), facet("mood", "calm")]})
    assert list(aggregate(tmp_path)["fields"]) == ["cart.total", "mood.mood"]


def test_a_text_is_grouped_only_by_what_it_says_that_it_explains(tmp_path):
    for number, (status, score) in enumerate([("lost", 1), ("won", 5), ("won", 9)]):
        bound = text("why", f"why {number}", "status") | {"role": "evidence"}
        texts = (
            bound,
            text("how", f"how {number}", "score"),
            text("reason", f"free {number}"),
            text("same", "x y", "status"),
            text("mood", f"I {status} it", "status"),
        )
        write_trial(tmp_path, number, output(facet("status", status), facet("score", score), *texts))
    result = aggregate(tmp_path)
    context = result["contexts"]["task_outcome"]
    assert {view["textFacetKey"]: sizes(view["buckets"], "category") for view in context["crossFacetViews"]} == {
        "task_outcome.why": [("won", 2), ("lost", 1)],
        "task_outcome.mood": [("won", 2), ("lost", 1)],
        "task_outcome.how": [("Low (1)", 1), ("Medium (5)", 1), ("High (9)", 1)],
    }
    assert result["fields"]["task_outcome.why"]["role"] == "explanation"
    assert [unit["id"] for unit in context["summaries"]] == [
        f"task_outcome.auto_summary.{key}" for key in ("why", "how")
    ]


def test_a_self_report_follows_its_schema_and_a_missing_answer_stays_missing(tmp_path):
    answers = {"overallExperienceRating": 6.5, "reason": " Slow. ", "wouldReturn": " Maybe", "other": 1}
    write_trial(tmp_path, 0, output(), feedback=answers)
    write(write_trial(tmp_path, 1, output()) / "artifacts/tmp/a/b/user_feedback.json", {"feltUnderstood": False})
    write_trial(tmp_path, 2, output(key="user_feedback"), feedback=answers)
    (tmp_path / "task/self_report_schema.yaml").write_text(SCHEMA)
    rating, reason, again, understood = aggregate(tmp_path)["contexts"]["user_feedback.primary"]["facets"]
    assert (rating["role"], rows(rating["numerical"]), rating["missingCount"]) == ("primary", [("6", 1)], 2)
    assert (reason["facetKey"], reason["explainsFacetKey"]) == ("feedback_reason", "overall_experience_rating")
    assert (again["categories"], rows(again["categorical"])) == (["yes", "maybe", "no"], [("maybe", 1)])
    assert rows(understood["categorical"]) == [("false", 1)]


def test_a_self_report_with_no_schema_is_read_by_its_keys_and_types(tmp_path):
    answers = {
        "trustLevel": 4,
        "needConstraintSatisfaction": "Yes",
        "comments": "Fine.",
        "was-quick": True,
        "tip": "Go",
    }
    write_trial(tmp_path, 0, output(), feedback=answers)
    facets = aggregate(tmp_path)["contexts"]["user_feedback.primary"]["facets"]
    assert [
        (each["facetKey"], each["kind"], each["role"], each["categories"], each["scaleMax"]) for each in facets
    ] == [
        ("trust_level", "numerical", "score", None, 10),
        ("need_constraint_satisfaction", "categorical", "evidence", ["yes", "partially", "no"], None),
        ("feedback_comments", "textual", "explanation", None, None),
        ("was_quick", "categorical", "evidence", ["true", "false"], None),
        ("tip", "textual", "evidence", None, None),
    ]


def test_a_questionnaire_describes_its_questions(tmp_path):
    contexts = [
        output(facet("response", value), key=f"question.{key}", label=key) for key, value in (("a", 2), ("b", "x"))
    ]
    write_trial(tmp_path, 0, {"contexts": [each["contexts"][0] for each in contexts]})
    (tmp_path / "task/input/questionnaire.yaml").write_text(
        "questions:\n- {id: a, prompt: How tasty?, maxValue: 7}\n"
        "- {id: b, prompt: Which?, type: single_choice, options: [x, {id: y, label: The other}]}\n".replace("?,", ",")
    )
    likert, choice = aggregate(tmp_path)["contexts"].values()
    assert [likert[key] for key in ("label", "questionType", "scaleMin", "scaleMax")] == ["How tasty", "likert", 1, 7]
    assert choice["choiceOptions"] == [{"id": "x", "label": "x"}, {"id": "y", "label": "The other"}]


@pytest.fixture
def diners(tmp_path):
    for number, (diet, score) in enumerate([("Vegan", 2), ("Any", 6), ("Any", 8), (None, 9)]):
        facts = output(facet("score", score), facet("full", score > 5), text("why", f"because {number}"))
        write_trial(tmp_path, number, facts, {"diet": diet, "age_bracket": f"{number % 2}0s", "cooks": number < 2})
    return tmp_path


def context_under(root, **rule):
    write_policy(root, {"match": {"key": "task_outcome"}} | rule)
    return aggregate(root)["contexts"]["task_outcome"]


def test_distributions_take_their_axes_from_the_directive_or_the_strategy(diners):
    write(diners / "task/persona_strategy.json", {"dimensionFilters": {"diet": ["Any"], "age_bracket": ["00s"]}})
    own = {"id": "own", "facetKey": "full", "groupByPersonaDimension": "cooks"}
    card = {"id": "card", "facetKey": "full", "title": "Full?", "standalone": True}
    context = context_under(diners, distributions=[{"facetKey": "score"}, {"facetKey": "score"}, own, card])
    by_diet, by_age, by_cooks = context["personaDistributions"]
    assert (by_diet["id"], by_diet["total"]) == ("task_outcome.persona_dist.score.diet", 3)
    assert [(each["bucket"], each["numerical"]["avg"]) for each in by_diet["buckets"]] == [("Any", 7), ("Vegan", 2)]
    assert (by_age["groupByLabel"], by_cooks["id"], by_cooks["categories"]) == ("Age", "own", ["true", "false"])
    assert sizes(by_cooks["buckets"]) == [("false", 2), ("true", 2)]
    assert [(each["label"], each["standaloneId"]) for each in context["personaStandaloneFacets"]] == [("Full?", "card")]
    assert len(context["personaDistributionOptions"]) == 6


@pytest.mark.parametrize("spelling", ["summaryAnalyses", "summaryDirectives"])
@pytest.mark.parametrize(
    ("grouping", "buckets"),
    [
        ({}, [("All", 4)]),
        ({"groupByFacetKey": "full"}, [("true", 3), ("false", 1)]),
        ({"groupByFacetKey": "full", "groupByMode": "none"}, [("All", 4)]),
        ({"groupByFacetKey": "score", "bands": [{"label": "Top", "min": 8}]}, [("Top", 2)]),
        ({"groupByPersonaDimension": "diet"}, [("Any", 2), ("Vegan", 1)]),
    ],
)
def test_summaries_group_as_they_are_told(diners, spelling, grouping, buckets):
    (unit,) = context_under(diners, **{spelling: [{"targetFacetKey": "why"} | grouping]})["summaries"]
    assert (unit["id"], unit["status"], sizes(unit["buckets"])) == ("task_outcome.summary_1", "heuristic", buckets)


def test_older_scans_toml_policies_and_inline_directives_are_read(diners):
    write_trial(diners, 9, output(text("why", "late"), summaryAnalyses=[{"id": "inline", "targetFacetKey": "why"}]))
    (diners / "task/reporting.toml").write_text(
        '[[contextRules]]\nmatch = {}\njudgeDirectives = [{targetFacetKey = "why"}]'
    )
    context = aggregate(diners)["contexts"]["task_outcome"]
    assert [(unit["id"], unit["total"]) for unit in context["judges"]] == [("task_outcome.judge_1", 5)]
    assert [unit["id"] for unit in context["summaries"]] == ["inline"]
