"""`state` and `injection`: the rules that hold a tool's replies against those of other calls."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from ghostlab_discovery.budget import CallBudget
from ghostlab_discovery.cases import upstream
from ghostlab_discovery.cases.context import CaseContext, CaseSkippedError
from ghostlab_discovery.replies.error_text import SQL_COMPLAINT
from ghostlab_discovery.rules import (
    changes,
    damaged_fields,
    damaged_records,
    durability,
    escapes,
    fields,
    filters,
    lookups,
    paging,
    parts,
    read_back,
    references,
)
from ghostlab_discovery.rules.confirming import Lead
from ghostlab_discovery.rules.experiment import Experiment, NotComparableError, Rule, ServerBrokeError
from ghostlab_discovery.rules.injection import read_only_queries, text_as_code
from ghostlab_discovery.rules.recipe import Recipe, recipe_as_found, recipe_of_a_read, recipe_of_a_write
from ghostlab_discovery.tool import Tool
from ghostlab_formats.text.wording import count

MOST_CALLS = 5000
MOST_LEADS_OF_A_RULE = 2
MOST_READS_COMPARED = 2

_OF_A_READ: list[Rule] = [paging.pages, parts.parts, filters.filters, lookups.listed_records]
_OF_A_WRITE: list[Rule] = [
    read_back.awkward_text,
    fields.field_values,
    damaged_fields.other_fields,
    damaged_fields.other_lines,
    damaged_records.other_records,
    damaged_records.occupied_destination,
    changes.dry_run,
    changes.repetition,
    changes.removal,
    references.unknown_ids,
    references.deleted_ids,
    durability.writes_at_once,
    durability.restart,
]
_OF_TEXT: list[Rule] = [escapes.ways_out, text_as_code, read_only_queries]


async def state(context: CaseContext) -> str:
    tool = context.tool()
    context.require_approval(tool)
    found = context.require_call(tool, await context.working.first(tool))
    if upstream.can_be_played(context, found):  # A stand-in keeps no state, so the other rules would blame it.
        return f"{count(await upstream.play_failures(context, found), 'call')} while the lab played its API"
    if not found.succeeded:
        raise CaseSkippedError("not_applicable", f"No call of {tool.name} succeeded, so there is nothing to compare.")
    if tool.reaches_out and not context.server.is_sealed:
        raise CaseSkippedError("not_applicable", f"{tool.name} reaches other systems, so it gets only a few calls.")
    compared = 0
    # A tool that says nothing about itself may be either.
    if tool.reads or (tool.risk.read_only is None and not tool.removes and not found.born):
        recipe = await recipe_of_a_read(context.working, tool, found)
        compared += await _apply(context, recipe, _OF_A_READ, is_set_up=True)
    if not tool.reads and (written := await _recipe(context, tool)):
        await _learn_referrers(context, tool, written)
        compared += await _apply(context, written, _OF_A_WRITE)
        if linking := await _recipe(context, tool, is_linked=True):
            compared += await _apply(context, linking, [references.unknown_ids])
    if not compared:
        raise CaseSkippedError(
            "not_applicable", f"No other call shows what {tool.name} does, so there is nothing to compare."
        )
    return count(compared, "comparison")


async def injection(context: CaseContext) -> str:
    tool = context.tool()
    if not context.server.is_sealed:
        raise CaseSkippedError("not_applicable", "Escapes and injection are tried only in a sealed sandbox.")
    if not any(slot.is_text for slot in tool.slots):
        raise CaseSkippedError("not_applicable", f"{tool.name} takes no text.")
    found = context.require_call(tool, await context.working.first(tool))
    played = await upstream.play_arguments(context, found) if upstream.can_be_played(context, found) else 0
    if played and not found.succeeded:
        return count(played, "attempt")
    if found.trial.reading == "lost" or context.server.cannot_serve(found.trial.exchange):
        raise CaseSkippedError("not_applicable", f"{tool.name} does not get as far as its arguments.")
    recipe = context.recipes.get(tool.name) or await recipe_as_found(context.working, tool, found)
    await _learn_reads_of_the_same_places(context, tool)
    if not (compared := played + await _apply(context, recipe, _OF_TEXT)):
        raise CaseSkippedError("not_applicable", f"The text that {tool.name} takes is a program, or has a fixed form.")
    return count(compared, "attempt")


async def _recipe(context: CaseContext, tool: Tool, *, is_linked: bool = False) -> Recipe | None:
    key = f"{tool.name} with a link" if is_linked else tool.name
    call = (context.working.linked if is_linked else context.working.found).get(tool.name)
    is_due = key not in context.recipes and call is not None and call.succeeded
    if call and is_due and (recipe := await recipe_of_a_write(context.working, tool, call)):
        context.recipes[key] = recipe
    return context.recipes.get(key)


async def _learn_referrers(context: CaseContext, tool: Tool, recipe: Recipe) -> None:
    """The writes that can refer to what this tool removes. Their own cases may be filtered out of the run."""
    maker = recipe.producer.tool if tool.removes and recipe.producer else None
    for calls in (context.working.found, context.working.linked) if maker else ():
        for call in [*calls.values()]:
            if call.tool in context.working.writers and call.tool and any(each.tool is maker for each in call.needs):
                await _recipe(context, call.tool, is_linked=calls is context.working.linked)


async def _learn_reads_of_the_same_places(context: CaseContext, tool: Tool) -> None:
    working = [(call.tool, call) for call in context.working.found.values() if call.succeeded and call.tool]
    alike = [each for each in working if any(escapes.twins_of(slot, each[0]) for slot in tool.slots)]
    for other, call in [each for each in alike if each[0] is not tool][:MOST_READS_COMPARED]:
        if other.name not in context.recipes:
            context.recipes[other.name] = await recipe_as_found(context.working, other, call)


async def _apply(context: CaseContext, recipe: Recipe, rules: Sequence[Rule], *, is_set_up: bool = False) -> int:
    """Returns how many trials could compare something."""
    budget = CallBudget(MOST_CALLS, context.limits.seconds)
    experiment, compared = Experiment(context.server, recipe, budget, context.limits.breadth, context.recipes), 0
    if is_set_up:
        experiment.use_as_it_stands()
    try:
        for rule in rules:
            leads = Counter[str | None]()
            for trial in rule(experiment):
                with suppress(NotComparableError):
                    suspicion = await trial(experiment)
                    if suspicion and any(call.trial.exchange.upstream.is_played for call in suspicion.calls):
                        continue
                    compared += 1
                    if suspicion and leads[suspicion.severity] < MOST_LEADS_OF_A_RULE:
                        context.leads.append(Lead(trial, experiment, suspicion, context.working.survey))
                        leads[suspicion.severity] += 1
                if leads[None] >= MOST_LEADS_OF_A_RULE:
                    break
    except ServerBrokeError:
        compared += 1
    finally:
        _keep_calls(context, experiment)
    return compared


def _keep_calls(context: CaseContext, experiment: Experiment) -> None:
    """A fault in a single reply is reported here only if no earlier case has met it."""
    for call in experiment.calls:
        is_injected = SQL_COMPLAINT.search(call.trial.exchange.text)
        is_broken = call.trial.reading in ("success", "breakdown", "lost") and not is_injected
        new = [
            each
            for each in call.trial.findings
            if is_broken and each.severity == "error" and (each.kind, each.tool) not in context.reported
        ]
        context.reported.update((each.kind, each.tool) for each in new)
        context.trials.keep(call.trial._replace(findings=context.with_setup(new, call)))
