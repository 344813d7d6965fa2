"""From the trials to the figures, and to the page that shows them."""

from collections.abc import Sequence
from typing import get_args

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.judging.calibration import Calibration, JudgedTranscript, JudgeMeasure, TwinKind
from ghostlab_formats.reports.statistics import rate
from ghostlab_formats.text import markdown as md


def measure(
    trials: Sequence[JudgedTranscript], *, model: str, repeat: int, usage: Usage, notes: list[str]
) -> Calibration:
    twins = [trial for trial in trials if trial.kind != "original"]
    good = [trial for trial in trials if trial.should_pass]
    labelled = [trial for trial in trials if trial.label]
    return Calibration(
        model=model,
        repeat=repeat,
        caught=_rightness(twins),
        caught_by_kind={kind: _rightness([twin for twin in twins if twin.kind == kind]) for kind in get_args(TwinKind)},
        failed_outright=JudgeMeasure.over([twin.verdict == "fail" if twin.verdict else None for twin in twins]),
        originals_passed=_rightness(good),
        self_agreement=JudgeMeasure.over(list(map(_is_steady, trials))) if repeat > 1 else None,
        label_agreement=_rightness(labelled) if labelled else None,
        kappa=kappa([(trial.label == "pass", trial.verdict == "pass") for trial in labelled if trial.verdict]),
        usage=usage,
        notes=notes,
        trials=list(trials),
    )


def kappa(pairs: Sequence[tuple[bool, bool]]) -> float | None:
    """Cohen's kappa. None where chance alone would give full agreement."""
    total = len(pairs)
    agreed = sum(first == second for first, second in pairs)
    firsts, seconds = sum(first for first, _ in pairs), sum(second for _, second in pairs)
    by_chance = firsts * seconds + (total - firsts) * (total - seconds)
    return rate(agreed * total - by_chance, total**2 - by_chance, places=3)


def calibration_page(calibration: Calibration) -> str:
    trials = calibration.trials
    sections = {
        "Where the judge was wrong": [trial for trial in trials if trial.is_right is False],
        "Where it changed its mind": [trial for trial in trials if _is_steady(trial) is False],
        "Where it gave no verdict": [trial for trial in trials if "unscored" in trial.verdicts],
    }
    return md.page(
        f"Calibration of {calibration.model}",
        md.table(["Measure", "Result"], calibration.figures()),
        md.section("Notes", md.bullets(calibration.notes)),
        *(md.section(title, _table(listed)) for title, listed in sections.items()),
    )


def _table(trials: Sequence[JudgedTranscript]) -> str:
    rows = [(trial.run, trial.kind, trial.change, ", ".join(trial.verdicts), trial.reason) for trial in trials]
    return md.table(["Conversation", "Kind", "Change", "Verdicts", "Reason"], rows)


def _rightness(trials: Sequence[JudgedTranscript]) -> JudgeMeasure:
    return JudgeMeasure.over([trial.is_right for trial in trials])


def _is_steady(trial: JudgedTranscript) -> bool | None:
    return None if "unscored" in trial.verdicts else len(set(trial.verdicts)) == 1
