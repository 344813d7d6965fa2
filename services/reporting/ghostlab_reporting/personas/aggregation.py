"""aggregation.json: a job's statistics, and the state of the analyses that a model adds to them."""

from collections import Counter
from datetime import UTC, datetime

from ghostlab_formats.document import JsonObject, fingerprint
from ghostlab_formats.trials.job import TrialJob
from ghostlab_formats.trials.policy import Distribution, Scan, Summary
from ghostlab_reporting.personas import texts
from ghostlab_reporting.personas.differences import what_differs
from ghostlab_reporting.personas.directives import default_dimensions, directives_for, slips
from ghostlab_reporting.personas.insights import STORED_DIMENSIONS, Insights
from ghostlab_reporting.personas.pooling import Column, Pool, Topic
from ghostlab_reporting.personas.stats import statistics

_MOST_CARDS = 2
_MOST_PROBLEMS = 100
_MOST_RETIRED = 30


class AggregationBuilder:
    """`model` is the one that is to write the analyses. With none, those of the earlier model are kept."""

    def __init__(self, job: TrialJob, model: str | None = None) -> None:
        self.name = job.name
        self.pool = Pool(job)
        self.insights = Insights(self.pool, job.personas)
        self.coverage = self._coverage(job)
        self._is_enabled, self._model = model is not None, model or job.earlier.model
        self._fields = {column: self._field(column) for column in self.pool.columns}
        self.contexts = [self._context(topic) for topic in self.pool.topics.values()]
        self.what_differs = what_differs(self.insights.compared, self.insights.dimensions.values())
        # A policy's slips come first, since one of them is worth more than the thousandth broken trial.
        problems = [*slips(self.pool, self.insights.dimensions), *self.pool.problems]
        rest = len(problems) - _MOST_PROBLEMS
        self.problems = problems[:_MOST_PROBLEMS] + [f"... and {rest:,} more."] * (rest > 0)
        # What a model wrote was paid for, so it outlives a slip in the policy or a try with another model.
        self._retired = dict(job.earlier.units)
        for context in self.contexts:
            for unit in _units_in(context):
                unit["llmFingerprint"] = fingerprint([self._model, context["key"], unit])
                unit |= self._retired.pop(unit["llmFingerprint"], {})

    def units(self, status: str) -> list[JsonObject]:
        return [unit for context in self.contexts for unit in _units_in(context) if unit["status"] == status]

    @property
    def reporting(self) -> JsonObject:
        ready, done, failed = map(self.units, ("ready_for_llm", "llm_completed", "llm_failed"))
        kinds = Counter("summaryKind" in unit for unit in (*ready, *done, *failed))
        if done:
            status = ("partial" if ready else "completed") + "_with_errors" * bool(failed)
        else:
            status = "failed" if failed else "ready" if ready else "not_applicable"
        return {
            "status": status,
            "llmEnabled": self._is_enabled,
            "model": self._model,
            "totalUnits": kinds.total(),
            "summaryUnits": kinds[True],
            "judgeUnits": kinds[False],
            "readyUnits": len(ready),
            "completedUnits": len(done),
            "failedUnits": len(failed),
            "updatedAt": timestamp(),
        }

    def to_data(self) -> JsonObject:
        dimensions = len(self.insights.dimensions)
        return {
            "schemaVersion": "1.0",
            "artifactType": "job_aggregation",
            "generatedAt": timestamp(),
            "coverage": self.coverage,
            "problems": self.problems,
            "whatDiffers": self.what_differs,
            "personas": {
                "count": len(self.insights.seen),
                "dimensions": dimensions,
                "storedDimensions": min(dimensions, STORED_DIMENSIONS),
            },
            "fields": sorted(self._fields.values(), key=lambda field: field["key"]),
            "contexts": self.contexts,
            "reporting": self.reporting,
            "retiredUnits": list(self._retired.values())[:_MOST_RETIRED],
        }

    def _coverage(self, job: TrialJob) -> JsonObject:
        completed = sum(trial.completed for trial in job.trials)
        return {
            "trialCount": len(job.trials),
            "completedTrials": completed,
            "pendingTrials": len(job.trials) - completed,
            "artifactReadyTrials": len(self.pool.ready),
            "completedWithoutArtifactTrials": completed - sum(trial.completed for trial in self.pool.ready),
        }

    def _field(self, column: Column) -> JsonObject:
        facet, context = column.facet, column.context
        return {
            "key": column.key,
            "facetKey": facet.key,
            "contextKey": context.key,
            "contextLabel": context.label,
            "group": context.key,
            **facet.model_dump(exclude={"key", "value"}),
            "presentCount": len(column.values),
            "missingCount": max(len(self.pool.ready) - len(column.values), 0),
            **statistics(facet.kind, column.values),
        }

    def _context(self, topic: Topic) -> JsonObject:
        directives = [directive for directive, _ in directives_for(topic, self.pool)]
        distributions = [each for each in directives if isinstance(each, Distribution)]
        summaries = [each for each in directives if isinstance(each, Summary)]
        scans = [each for each in directives if isinstance(each, Scan)]
        tables, cards = self._distributions(topic, distributions)
        unless_empty = {
            "choiceOptions": [option.to_data() for option in topic.options],
            "summaries": list(texts.summaries(topic, summaries, self.insights)),
            "judges": list(texts.scans(topic, scans, self.insights)),
            "crossFacetViews": list(texts.views(topic)),
            "personaDistributions": tables,
            "personaStandaloneFacets": cards[:_MOST_CARDS],
            "personaDistributionOptions": list(self.insights.explored(topic)),
        }
        described = {"key", "label", "context_type", "question_type", "scale_min", "scale_max", "scale_labels"}
        return {
            **topic.context.model_dump(include=described),
            "summaryAnalyses": list(map(texts.resolved, summaries)),
            "signalScans": list(map(texts.resolved, scans)),
            "distributions": [each.as_written() for each in distributions],
            "facets": [self._fields[column] for column in topic.columns.values()],
            **{key: items for key, items in unless_empty.items() if items},
        }

    def _distributions(self, topic: Topic, declared: list[Distribution]) -> tuple[list[JsonObject], list[JsonObject]]:
        tables: dict[tuple[Column, str], JsonObject] = {}
        cards: dict[Column, JsonObject] = {}
        for directive in declared:
            column = topic.find(directive.facet_key)
            if column is None or column.facet.kind == "textual":
                continue
            title = directive.title or column.facet.label
            axes = default_dimensions(self.pool) if directive.axes is None else directive.axes
            if not axes:
                named = {"standaloneId": directive.id} if directive.id else {}
                cards.setdefault(column, self._fields[column] | {"label": title} | named)
            for axis in axes:
                if table := self.insights.declared(column, axis):
                    named = {"id": directive.id} if directive.id and len(axes) == 1 else {}
                    tables.setdefault((column, axis), table | {"facetLabel": title} | named)
        return list(tables.values()), list(cards.values())


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _units_in(context: JsonObject) -> list[JsonObject]:
    return [*context.get("summaries", []), *context.get("judges", [])]
