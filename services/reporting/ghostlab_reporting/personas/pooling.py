"""Turns trials into columns: for each field, its values and the trials that they came from."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ghostlab_formats.trials.base import is_present, leaf
from ghostlab_formats.trials.job import PersonaTrial, TaskFiles, TrialJob
from ghostlab_formats.trials.output import Context, Facet, contexts_in, passes_presence_check
from ghostlab_formats.trials.policy import Distribution, Scan, Summary
from ghostlab_formats.trials.questions import Option, Questionnaire
from ghostlab_reporting.personas.feedback import NO_SCALE, Form, Scale, apply_conventions
from ghostlab_reporting.personas.stats import is_number

Directive = Distribution | Summary | Scan

_FEEDBACK = Context(key="user_feedback.primary", label="User feedback", context_type="user_feedback")
_FILLED_IN_FACETS = ("role", "explains_facet_key", "categories", "scale_min", "scale_max")
_FILLED_IN_CONTEXTS = ("question_type", "scale_min", "scale_max", "scale_labels")
_ONE_WORD = re.compile(r"[^\s.!?,;:]{1,64}")


class ValueSource(NamedTuple):
    """A value's file, and the scale that its own trial declares for it."""

    file: str
    scale: Scale


@dataclass(eq=False)
class Column:
    facet: Facet
    context: Context
    trials: list[int] = field(default_factory=list)
    """For each value, its trial's place among the ready ones."""
    values: list[Any] = field(default_factory=list)
    origins: list[ValueSource] = field(default_factory=list)

    @property
    def key(self) -> str:
        return f"{self.context.key}.{self.facet.key}"


@dataclass
class Topic:
    """One context, over all trials."""

    context: Context
    columns: dict[str, Column] = field(default_factory=dict)
    tasks: dict[str | None, None] = field(default_factory=dict)
    inline: dict[type, list[tuple[Directive, str]]] = field(default_factory=dict)
    """The first directives of each type that a verifier wrote, with their file."""
    options: list[Option] = field(default_factory=list)

    def find(self, key: str) -> Column | None:
        alike = (column for column in self.columns.values() if leaf(column.facet.key) == leaf(key))
        return self.columns.get(key) or next(alike, None)

    def add(self, facet: Facet, trial: int, value: Any, origin: ValueSource) -> None:
        column = self.columns.get(facet.key)
        if column is None:
            first = facet.model_copy(update={"label": facet.label or facet.key})
            column = self.columns[facet.key] = Column(first, self.context)
        else:
            _fill(column.facet, facet, _FILLED_IN_FACETS)
        if facet.role == "primary":
            column.facet.role = "primary"
        if is_present(value):
            column.trials.append(trial)
            column.values.append(value)
            column.origins.append(origin)


class Pool:
    """The ready trials of a job."""

    def __init__(self, job: TrialJob) -> None:
        self.problems = list(job.problems)
        self.ready: list[PersonaTrial] = []
        self.topics: dict[str, Topic] = {}
        forms = {key: Form(task.self_report) for key, task in [(None, TaskFiles()), *job.tasks.items()]}
        for trial in job.trials:
            if isinstance(told := (trial.output or {}).get("problems"), list):
                self.problems += [f"{trial.output_file}: {problem}" for problem in told]
            if passes_presence_check(trial.output):
                self._add(trial, forms[trial.task or None])
        self.topics = dict(sorted(self.topics.items()))
        self.tasks = {key: job.tasks[key] for key in dict.fromkeys(trial.task for trial in self.ready) if key}
        if surveys := [task.questionnaire for task in self.tasks.values() if task.questionnaire]:
            self._describe_questions(surveys[0])
        for column in self.columns:
            self._leave_out_what_is_off_scale(column)
            _settle(column)

    @property
    def columns(self) -> list[Column]:
        return [column for topic in self.topics.values() for column in topic.columns.values()]

    def _add(self, trial: PersonaTrial, form: Form) -> None:
        place = len(self.ready)
        self.ready.append(trial)
        contexts = contexts_in(trial.output or {}, trial.output_file, self.problems)
        for context in contexts:
            topic = self._topic(context, trial)
            for facet in context.facets:
                asked = form.scale_of(facet.key) if context.context_type == _FEEDBACK.context_type else NO_SCALE
                topic.add(facet, place, facet.value, ValueSource(trial.output_file, _scale_of(facet, context, asked)))
                if facet.kind == "numerical" and is_present(facet.value) and not is_number(facet.value):
                    self.problems.append(
                        f"{trial.output_file}: facet '{facet.key}' is numerical, and its value is not a number, "
                        "so the statistics leave it out. Write a number with no quotes, or null."
                    )
        is_due = trial.feedback and all(context.context_type != _FEEDBACK.context_type for context in contexts)
        if is_due and (answers := form.answers(trial.feedback or {}, trial.feedback_file, self.problems)):
            topic = self._topic(_FEEDBACK, trial)
            for facet, value in answers:
                topic.add(facet, place, value, ValueSource(trial.feedback_file, _scale_of(facet, _FEEDBACK)))

    def _leave_out_what_is_off_scale(self, column: Column) -> None:
        """One slip, such as 55 out of 10, would move its segment's mean past all the others."""
        shared, kept = _scale_of(column.facet, column.context), []
        for index, (value, origin) in enumerate(zip(column.values, column.origins, strict=True)):
            low, high = shared if origin.scale == NO_SCALE else origin.scale
            if is_number(value) and ((low is not None and value < low) or (high is not None and value > high)):
                ends = " ".join(f"{word} {end:g}" for word, end in (("from", low), ("to", high)) if end is not None)
                self.problems.append(
                    f"{origin.file}: '{column.facet.key}' is {value}, outside its scale {ends}, "
                    "so the statistics leave it out."
                )
            else:
                kept.append(index)
        column.trials = [column.trials[index] for index in kept]
        column.values = [column.values[index] for index in kept]
        column.origins = [column.origins[index] for index in kept]

    def _topic(self, context: Context, trial: PersonaTrial) -> Topic:
        if context.key not in self.topics:
            self.topics[context.key] = Topic(context.model_copy(update={"label": context.label or context.key}))
        topic = self.topics[context.key]
        topic.tasks[trial.task] = None
        _fill(topic.context, context, _FILLED_IN_CONTEXTS)
        for directive in (directives := context.listed()):
            if (kind := type(directive)) not in topic.inline:
                topic.inline[kind] = [(each, trial.output_file) for each in directives if type(each) is kind]
        return topic

    def _describe_questions(self, questionnaire: Questionnaire) -> None:
        for question in questionnaire.questions:
            if topic := self.topics.get(f"question.{question.id}"):
                context = topic.context
                if context.label in (question.id, context.key):
                    context.label = question.prompt or context.label
                context.question_type = context.question_type or question.type
                if question.type == "likert":
                    scale = Context(key=context.key, scale_min=question.min_value, scale_max=question.max_value)
                    _fill(context, scale, ("scale_min", "scale_max"))
                topic.options = [option for option in question.options if isinstance(option, Option)]


def _scale_of(facet: Facet, context: Context, otherwise: Scale = NO_SCALE) -> Scale:
    """A context's scale is that of its primary facet."""
    inherited = (context.scale_min, context.scale_max) if facet.role == "primary" else NO_SCALE
    declared = [(facet.scale_min, facet.scale_max), inherited, otherwise] if facet.kind == "numerical" else []
    return next((scale for scale in declared if scale != NO_SCALE), NO_SCALE)


def _fill(first: Facet | Context, later: Facet | Context, names: tuple[str, ...]) -> None:
    for name in names:
        if (value := getattr(later, name)) is not None and getattr(first, name) in (None, "", []):
            setattr(first, name, value)


def _settle(column: Column) -> None:
    """The kind and the role that all the values together show."""
    facet = column.facet
    if facet.kind == "textual" and facet.explains_facet_key:
        facet.role = "explanation"
    is_open_text = facet.kind == "textual" and facet.role not in ("explanation", "evidence")
    if facet.key.endswith("_subject_label") or (is_open_text and column.values and all(map(_is_code, column.values))):
        facet.kind = "categorical"
    apply_conventions(facet, column.context.key)


def _is_code(value: Any) -> bool:
    if not isinstance(value, str):
        return isinstance(value, bool | list)
    return bool(_ONE_WORD.fullmatch(value)) and ("_" in value or "-" in value or value.islower() or value.isupper())
