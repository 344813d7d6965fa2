"""`resources` and `prompts`: each one is fetched, and a name that does not exist must be refused."""

import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import quote

from ghostlab_discovery.budget import CallBudget
from ghostlab_discovery.cases.context import CaseContext, CaseSkippedError
from ghostlab_discovery.replies import error_text
from ghostlab_discovery.replies.faults import CallPurpose
from ghostlab_discovery.trials import CallTrial
from ghostlab_discovery.values.maker import Maker
from ghostlab_discovery.values.schema import Schema
from ghostlab_formats.checks.finding_kinds import behaviour
from ghostlab_formats.checks.findings import Kind
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object, list_at, text_at
from ghostlab_formats.text.wording import count, some
from ghostlab_mcp.exchange import Exchange, place_of
from ghostlab_mcp.revisions import UNKNOWN_NAME

MOST_GUESSES = 3

_EXPRESSION = re.compile(r"\{([+#./;?&]?)([^{}]*)\}")


async def resources(context: CaseContext) -> str:
    inventory, budget = context.server.inventory, CallBudget(context.limits.calls, context.limits.seconds)
    templates = [uri for each in inventory.resource_templates if (uri := text_at(each, "uriTemplate"))]
    # Clients may fetch a web address themselves, so the server need not serve it.
    listed = [uri for each in inventory.resources if re.match(r"(?!https?:).", uri := text_at(each, "uri"))]
    not_served: list[Exchange] = []
    filled = read = 0
    for template in templates:
        if budget.spend():
            guesses = ({"uri": uri} for uri in _expansions(context, template, listed))
            exchange = await _first_served(
                context, "resources/read", guesses, CallPurpose(place=f"resource:{template}")
            )
            filled += exchange.succeeded
            # That a made-up name is forbidden says nothing of the credential.
            not_served += [exchange] if exchange.why_not_served and not _is_forbidden(exchange) else []
    for uri in listed:
        if budget.spend():
            trial = await context.trials.request("resources/read", {"uri": uri}, CallPurpose())
            read += _served(context, trial, behaviour.RESOURCE_UNREADABLE, f"resource:{uri}")
            not_served += [trial.exchange] if trial.exchange.why_not_served else []
    if not any(template.startswith("{") for template in templates):
        await must_not_exist(context, "resources/read", {"uri": f"ghostlab://{UNKNOWN_NAME}"}, "resource")
    _skip_if_not_served(not_served, any_served=bool(read or filled))
    if not read and not filled:
        raise CaseSkippedError("needs_fixture", "No resource could be read with the values that we made up.")
    return f"Read {read} of {count(len(listed), 'resource')} and {filled} of {count(len(templates), 'template')}"


async def prompts(context: CaseContext) -> str:
    budget = CallBudget(context.limits.calls, context.limits.seconds)
    listed = [prompt for prompt in context.server.inventory.prompts if text_at(prompt, "name")]
    exchanges = [await _get_prompt(context, prompt) for prompt in listed if budget.spend()]
    fetched = sum(exchange.succeeded for exchange in exchanges)
    await must_not_exist(context, "prompts/get", {"name": UNKNOWN_NAME}, "prompt")
    _skip_if_not_served([exchange for exchange in exchanges if exchange.why_not_served], any_served=bool(fetched))
    if not fetched:
        raise CaseSkippedError("needs_fixture", "No prompt could be fetched with the values that we made up.")
    return f"Fetched {fetched} of {count(len(listed), 'prompt')}"


async def must_not_exist(context: CaseContext, method: str, params: JsonObject, noun: str) -> None:
    trial = await context.trials.request(
        method, params, CallPurpose(what=f"a {noun} that does not exist", place="server")
    )
    if trial.exchange.succeeded:
        message = f"A {noun} that does not exist was answered as a success."
        # Only the stateless revision forbids empty contents for this.
        is_allowed = (
            as_object(trial.exchange.result).get("contents") == [] and not context.server.probe.server.is_stateless
        )
        details = {"referenced": method, "severity": "warning" if is_allowed else "error"}
        context.trials.report(behaviour.UNKNOWN_NAME_SUCCEEDS.at("server", message, **details), trial.exchange)


def _skip_if_not_served(not_served: list[Exchange], *, any_served: bool) -> None:
    """What the user can open to the lab stays owed. What needs a person or a model does not."""
    if owed := [exchange for exchange in not_served if exchange.advice]:
        places = some((place_of(exchange.request) for exchange in owed), most=3)
        raise CaseSkippedError("unavailable", f"Not served: {places}. {owed[0].why_not_served}", owed[0].advice)
    if not_served and not any_served:
        raise CaseSkippedError("not_applicable", not_served[0].why_not_served)


def _is_forbidden(exchange: Exchange) -> bool:
    return exchange.failure is not None and exchange.failure.status == 403


async def _get_prompt(context: CaseContext, prompt: JsonObject) -> Exchange:
    name = prompt["name"]
    declared = [each for each in list_at(prompt, "arguments") if text_at(each, "name")]
    required = {each["name"]: text_at(each, "description") for each in declared if each.get("required") is True}
    if len(declared) > len(required):
        every = {each["name"]: text_at(each, "description") for each in declared}
        await _first_served(
            context, "prompts/get", _prompt_guesses(context, name, every), CallPurpose(what="every optional argument")
        )
    if not required:
        trial = await context.trials.request("prompts/get", {"name": name, "arguments": {}}, CallPurpose())
        _served(context, trial, behaviour.PROMPT_UNUSABLE, f"prompt:{name}")
        if as_object(trial.exchange.result).get("messages") == []:
            empty = behaviour.PROMPT_UNUSABLE.at(f"prompt:{name}", "It has no messages.", severity="warning")
            context.trials.report(empty, trial.exchange)
        return trial.exchange
    without = CallPurpose("refusal", what="its required arguments left out")
    await context.trials.request("prompts/get", {"name": name, "arguments": {}}, without)
    return await _first_served(context, "prompts/get", _prompt_guesses(context, name, required), CallPurpose())


def _prompt_guesses(context: CaseContext, name: str, descriptions: dict[str, str]) -> Iterator[JsonObject]:
    return ({"name": name, "arguments": arguments} for arguments in _texts_for(context, name, descriptions))


async def _first_served(
    context: CaseContext, method: str, guesses: Iterator[JsonObject], intent: CallPurpose
) -> Exchange:
    """The exchange of the guess that was served, or else of the last.

    An error with no reason may be about a value that we made up, so it counts only if no guess is served.
    """
    unexplained = []
    for params in guesses:
        trial = await context.trials.attempt(method, params, intent)
        if trial.exchange.why_not_served:
            continue
        if trial.reading == "opaque" and not trial.is_faulty:
            unexplained.append(trial)
        elif context.trials.keep(trial).reading != "refusal":
            return trial.exchange
    if unexplained:
        context.trials.keep(unexplained[0])
    return trial.exchange


def _served(context: CaseContext, trial: CallTrial, kind: Kind, place: str) -> bool:
    """A result of the wrong shape has its own finding, and an empty one is allowed."""
    exchange = trial.exchange
    if exchange.result is not None:
        return True
    needs_network = not context.server.has_network and error_text.NO_NETWORK.search(exchange.text)
    if not (trial.is_faulty or trial.reading == "lost" or needs_network or exchange.why_not_served):
        context.trials.report(kind.at(place, exchange.text or "The error gives no reason."), exchange)
    return False


def _texts_for(context: CaseContext, subject: str, descriptions: dict[str, str]) -> Iterator[dict[str, str]]:
    properties = {name: {"type": "string", "description": text} for name, text in descriptions.items()}
    choices = Maker(f"get_{subject}", context.server.known).arguments(
        Schema({"properties": properties, "required": [*properties]})
    )
    yield from (choice.data for choice in islice(choices, MOST_GUESSES))
    # These arguments are always text, and nothing says which of them stand for numbers.
    yield dict.fromkeys(descriptions, "1")


def _expansions(context: CaseContext, template: str, listed: list[str]) -> Iterator[str]:
    """A listed resource that fits the template, then the template with its required variables filled."""
    pattern = ".+".join(map(re.escape, _EXPRESSION.split(template)[::3]))
    yield from islice((uri for uri in listed if re.fullmatch(pattern, uri)), 1)
    names = [
        name for operator, each in _EXPRESSION.findall(template) if operator not in ("?", "&") for name in _names(each)
    ]
    for values in _texts_for(context, template, dict.fromkeys(names, "")):
        yield _expand(template, values)


def _expand(template: str, values: dict[str, str]) -> str:
    def text_of(expression: re.Match[str]) -> str:
        operator = expression[1]
        texts = [
            quote(values[name], safe="/:" if operator == "+" else "")
            for name in _names(expression[2])
            if name in values
        ]
        return (operator.strip("+") + ",".join(texts)) if texts else ""

    return _EXPRESSION.sub(text_of, template)


def _names(variables: str) -> list[str]:
    return [re.sub(r"\*$|:\d+$", "", variable) for variable in variables.split(",")]
