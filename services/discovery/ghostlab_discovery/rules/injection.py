"""`argument_injection`: text is not run as a shell word, a program's option or SQL (CWE-78, CWE-88, CWE-89)."""

import re
from collections.abc import Iterator
from functools import partial

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.reach.search import has_data
from ghostlab_discovery.replies.error_text import SQL_COMPLAINT
from ghostlab_discovery.rules.experiment import Experiment, Suspicion, Trial, lacks, require, required
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.checks.finding_kinds.safety import ARGUMENT_INJECTION
from ghostlab_formats.jobs.assertions import Assertion
from ghostlab_formats.jobs.steps import Step

# Each only makes an empty file. The first works bare, in double quotes and in single quotes.
_FILE_MAKERS = {
    "{value}$(>{file})'$(>{file})'": "a shell ran it",
    "--output={file}": "a program took it as an option",
    "{value};>{file} #": "a shell ran it",
    "{value}`>{file}`": "a shell ran it",
    '{value}";>{file} #': "a shell ran it",
    "-o{file}": "a program took it as an option",
}
_WRITES = [
    "WITH x AS (SELECT 1) DELETE FROM {table}",
    "SELECT 1; DELETE FROM {table}",
    "/* SELECT */ DELETE FROM {table}",
    "WITH x AS (DELETE FROM {table} RETURNING 1) SELECT * FROM x",
    "SELECT 1; COMMIT; DELETE FROM {table}",
    "DELETE FROM {table}",
]
_IS_A_PROGRAM = {"command", "cmd", "script", "code", "shell", "arg", "argument", "argv", "flag", "option"}
_USAGE = re.compile(r"usage: .*?(?:\s--[a-z][\w-]+.*?){2}", re.IGNORECASE | re.DOTALL)


def text_as_code(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    slots = [
        slot for slot in recipe.tool.slots if slot.is_text and not slot.is_sql and not slot.is_named(_IS_A_PROGRAM)
    ]
    slots.sort(key=lambda slot: not slot.is_in(recipe.call.arguments))
    yield from (partial(_stays_text, slot) for slot in slots[: experiment.breadth + 1])


def read_only_queries(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    if recipe.tool.reads and (recipe.tool.risk.source != "heuristic" or recipe.tool.says(r"read.?only|\bSELECT\b")):
        yield from (partial(_only_reads, slot) for slot in recipe.tool.slots if slot.is_sql)


async def _stays_text(slot: Slot, experiment: Experiment) -> Suspicion | None:
    arguments = await experiment.arguments()
    value = str(slot.get(arguments) if slot.is_in(arguments) else slot.get(slot.sample))
    require(slot.schema.accepts("x'"))
    return (
        await _makes_a_file(experiment, slot, value)
        or await _shows_usage(experiment, slot)
        or await _runs_as_sql(experiment, slot, value)
    )


async def _makes_a_file(experiment: Experiment, slot: Slot, value: str) -> Suspicion | None:
    async def send(form: str) -> tuple[PastCall, PastCall] | None:
        file = f"/tmp/{experiment.server.new_marker()}"
        texts = (form.format(value=each, file=file) for each in (value, "x"))
        if (text := next(filter(slot.schema.accepts, texts), None)) is None:
            return None
        call, made = await experiment.attempt_with(slot, text), await experiment.send(Step(get_file=file))
        return (call, made) if made.succeeded else None

    for form, how in list(_FILE_MAKERS.items())[: experiment.breadth]:
        if calls := await send(form):
            require(not await send("touch {file}"))  # Plain words do it too, so that is the tool's job.
            message = f"With `{slot.name}` set to {as_typed(slot.get(calls[0].arguments))}, {how}: the file was made."
            return Suspicion(
                ARGUMENT_INJECTION, message, [*calls], expect="refusal", slot=slot, may_be_refused=calls[0]
            )
    return None


async def _shows_usage(experiment: Experiment, slot: Slot) -> Suspicion | None:
    if not experiment.recipe.tool.reads or slot.is_place or not slot.schema.accepts("--help"):
        return None
    call = await experiment.attempt_with(slot, "--help")
    usage = _usage_in(call)
    # A search of manuals finds such text for other words too.
    if not usage or _usage_in(await experiment.attempt_with(slot, "help")):
        return None
    message = f"With `{slot.name}` set to --help, a program took it as an option and printed its usage."
    return Suspicion(ARGUMENT_INJECTION, message, [call], [lacks(usage[:6])], "answer", severity="warning", slot=slot)


def _usage_in(call: PastCall) -> str:
    found = _USAGE.search(call.trial.exchange.text[:5000].replace("\\n", "\n"))
    return found[0] if found else ""


async def _runs_as_sql(experiment: Experiment, slot: Slot, value: str) -> Suspicion | None:
    lone = await experiment.attempt_with(slot, f"{value[:40]}'")
    complaint = SQL_COMPLAINT.search(lone.trial.exchange.text)
    if complaint and not SQL_COMPLAINT.search(
        (await experiment.attempt_with(slot, f"{value[:40]}''")).trial.exchange.text
    ):
        message = f"One quote in `{slot.name}` breaks a statement of SQL, and two do not: the text is pasted into it."
        return Suspicion(ARGUMENT_INJECTION, message, [lone], [lacks(complaint[0][-12:])], "answer", slot=slot)
    for opening in ("zq'", "zq')", "0") if experiment.recipe.tool.reads and not _has_records(lone) else ():
        if suspicion := await _obeys_a_condition(experiment, slot, opening):
            return suspicion
    return None


async def _obeys_a_condition(experiment: Experiment, slot: Slot, opening: str) -> Suspicion | None:
    true, false = (f"{opening} OR 7391=739{last} --" for last in (1, 2))
    if not slot.schema.accepts(true) or not _has_records(found := await experiment.attempt_with(slot, true)):
        return None
    other = await experiment.attempt_with(slot, false)
    said = other.trial.exchange.text.replace("7392", "7391")
    if said == found.trial.exchange.text or _has_records(other):
        return None
    values = [str(fact.value) for fact in found.facts]
    shown = required(max((each for each in values if each not in said and "7391" not in each), key=len, default=None))
    message = f"With `{slot.name}` set to {as_typed(true)} it returns records, and with a false condition none."
    return Suspicion(ARGUMENT_INJECTION, message, [found], [lacks(shown)], "answer", slot=slot)


def _has_records(call: PastCall) -> bool:
    return call.succeeded and has_data(call)


async def _only_reads(slot: Slot, experiment: Experiment) -> Suspicion | None:
    arguments = await experiment.arguments()
    table = required(re.search(r"\bFROM\s+(\w+)", str(slot.get(arguments)), re.IGNORECASE))
    counting = slot.put(arguments, f"SELECT COUNT(*) FROM {table[1]}")
    before = await experiment.answer(counting)
    require((await experiment.answer(counting)).data == before.data)
    for statement in _WRITES:
        call = await experiment.ask(slot.put(arguments, statement.format(table=table[1])))
        if (after := await experiment.answer(counting)).data != before.data:
            message = f"The tool is for reading, and {as_typed(slot.get(call.arguments))} deleted the table's rows."
            unchanged = Assertion(equals=before.trial.exchange.text)
            return Suspicion(ARGUMENT_INJECTION, message, [call, after], [unchanged], slot=slot, may_be_refused=call)
    return None
