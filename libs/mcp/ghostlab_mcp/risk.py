"""What calling a tool may do, from its annotations and its name. In doubt, a tool is not read-only."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import object_at, text_at
from ghostlab_formats.targets.contract import Risk
from ghostlab_formats.targets.inventory import input_schema
from ghostlab_mcp.widgets import ui_resource


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_READING = _words(
    "get list read search find fetch status show describe query lookup check view preview count inspect probe export "
    "download"
)
_DESTROYING = _words("delete remove reset drop purge wipe destroy clear erase kill terminate revoke uninstall rm")
_WRITING = _DESTROYING | _words(
    "create update set write insert send submit move rename assign cancel restart save edit modify put upsert "
    "overwrite publish enable disable pay"
)
# Also nouns (`record_list`) or pure computations (`generate_uuid`), so they do not contradict an annotation.
_PERHAPS_WRITING = _words(
    "add complete record post upload start stop apply mark register sync import generate make build"
)
# Mostly nouns after another verb, as in `get_commit`, so they count only as the name's own verb.
_WRITING_AS_A_VERB = _words(
    "run execute exec commit push pull merge patch deploy install toggle transfer archive close approve reject replace "
    "append checkout restore revert truncate prune flush pop dequeue consume claim acquire lock unlock refund charge "
    "book buy subscribe unsubscribe invite grant increment rotate refresh trigger"
)
# At the head of a name these are plain orders, unless it goes on to name a reading or a text.
_ORDERS = _words(
    "truncate prune flush empty rebuild refund charge buy purchase transfer deploy install approve reject revert "
    "restore subscribe unsubscribe invite grant"
)
_NO_OBJECT_OF_AN_ORDER = _READING | _words("history log info details estimate rate fee policy text string number")
_MUTATING = _WRITING | _PERHAPS_WRITING
_VERBS = _READING | _MUTATING | _WRITING_AS_A_VERB
_CONJUNCTIONS = _words("and or then")
_HYPOTHETICAL = _words("preview check can is validate simulate plan dry estimate explain")
_COMPOUND_NOUNS = re.compile(
    r"\b(data|result|change|rule|character|feature|replica|test) set\b|\bdrop (down|off)\b"
    r"|^edit distance\b|^set (union|intersection|difference)\b"
)
_PHRASAL_VERBS = re.compile(r"^check (out|in|off)\b")

_CREDENTIAL = re.compile(
    r"\b(password|passwd|passphrase|secret|credentials?|apikey|(api|access|private|secret) key|token|auth(orization)?)"
    r"( (value|string|header|json))?$"
)
_NOT_A_CREDENTIAL = re.compile(
    r"\b(page|next|continuation|pagination|cursor|sync|resume|progress|idempotency|client request|start|end|stop|max"
    r"|from|to|base|quote|input|output|sell|buy) token$"
)
_NAMES_NO_CREDENTIAL = re.compile(r"\b(pag(e|ing|ination)|cursor|symbol|ticker|contract|erc-?20|name of)\b", re.I)
_MENTIONS_THE_NETWORK = re.compile(r"https?://|external api|web request", re.IGNORECASE)


def split_name(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def classify(tool: JsonObject) -> Risk:
    name, hints = _words_of(text_at(tool, "name")), _hints_of(tool)
    contradiction = _contradiction(name, hints)
    read_only = False if contradiction else hints.get("readOnlyHint", _reads_only(name, hints))
    destroys_by_name = not _DESTROYING.isdisjoint(name)
    destroys = destroys_by_name if contradiction else hints.get("destructiveHint", destroys_by_name)
    params = object_at(input_schema(tool), "properties")
    url_params = [param for param in params if {"url", "urls"}.intersection(split_name(param))]
    return Risk(
        read_only=read_only,
        destructive=destroys and not read_only,
        idempotent=hints.get("idempotentHint"),
        open_world=hints.get("openWorldHint"),
        external_network=bool(url_params or _MENTIONS_THE_NETWORK.search(text_at(tool, "description"))),
        credential_params=[param for param, schema in params.items() if _is_credential(param, schema)],
        url_params=url_params,
        produces_ui=ui_resource(tool) is not None,
        source="mixed" if contradiction else _source(hints),
        contradiction=contradiction,
    )


def contradicts_itself(tool: JsonObject) -> bool:
    return bool(_contradiction(_words_of(text_at(tool, "name")), _hints_of(tool)))


@lru_cache(maxsize=16)
def _words_of(name: str) -> list[str]:
    words = " ".join(split_name(name))
    return _PHRASAL_VERBS.sub("checkout", _COMPOUND_NOUNS.sub("noun", words)).split()


def _hints_of(tool: JsonObject) -> dict[str, bool]:
    return {key: value for key, value in object_at(tool, "annotations").items() if isinstance(value, bool)}


def destroying_verb(name: str) -> str | None:
    return _first_of(_actions(split_name(name)), _DESTROYING)


def _actions(name: list[str]) -> list[str]:
    """The words that say what the tool does: its first verb, a verb after "and", and a closing verb (`view_drop`)."""
    verbs = [word for word in name if word in _VERBS or word in _HYPOTHETICAL][:1]
    if not verbs or verbs[0] in _HYPOTHETICAL:
        return [word for before, word in pairwise(name) if before in _CONJUNCTIONS]
    verbs += [word for before, word in pairwise(name) if before in _CONJUNCTIONS]
    closes_with_a_verb = name[-1] in _DESTROYING or name[-1] in ("create", "rename", "upsert")
    return [*verbs, name[-1]] if closes_with_a_verb and (name[0] != "get" and "to" not in name) else verbs


def _first_of(words: list[str], among: frozenset[str]) -> str | None:
    return next((word for word in words if word in among), None)


def _reads_only(name: list[str], hints: dict[str, bool]) -> bool | None:
    if hints.get("destructiveHint") or _first_of(name, _MUTATING) or _first_of(_actions(name), _WRITING_AS_A_VERB):
        return False
    return True if _first_of(name, _READING) else None


def _contradiction(name: list[str], hints: dict[str, bool]) -> str:
    if hints.get("readOnlyHint"):
        verb = _first_of(_actions(name), _WRITING) or _adds_a_record(name) or _gives_an_order(name)
        return f"The name says '{verb}', and `readOnlyHint` is true." if verb else ""
    # A reset often restores rather than destroys, and only its author can tell.
    verb = _first_of(_actions(name), _DESTROYING - {"reset", "clear"})
    return (
        f"The name says '{verb}', and `destructiveHint` is false."
        if verb and hints.get("destructiveHint") is False
        else ""
    )


def _gives_an_order(name: list[str]) -> str | None:
    objects = {word.removesuffix("s") for word in name[1:]} | {*name[1:]}
    return _first_of(name[:1], _ORDERS) if _NO_OBJECT_OF_AN_ORDER.isdisjoint(objects) else None


def _adds_a_record(name: list[str]) -> str | None:
    """`add_note` writes, while `add` and `add_numbers` only compute."""
    arithmetic = _words("numbers number two integers ints floats values days time duration matrices vectors")
    return "add" if name[:1] == ["add"] and len(name) > 1 and arithmetic.isdisjoint(name) else None


def _source(hints: dict[str, bool]) -> Literal["annotations", "mixed", "heuristic"]:
    if hints.get("readOnlyHint") or {"readOnlyHint", "destructiveHint"} <= hints.keys():
        return "annotations"
    return "mixed" if hints else "heuristic"


def _is_credential(param: str, schema: object) -> bool:
    words = " ".join(split_name(param))
    if not _CREDENTIAL.search(words) or _NOT_A_CREDENTIAL.search(words):
        return False
    is_a_choice = isinstance(schema, dict) and ("enum" in schema or schema.get("type") in ("boolean", "integer"))
    return not is_a_choice and not _NAMES_NO_CREDENTIAL.search(text_at(schema, "description"))
