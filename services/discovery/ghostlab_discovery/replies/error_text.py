"""What the words of an error say: that the server meant to refuse, or that it broke."""

import re

from ghostlab_discovery.values.known import parsed_json

LONGEST_READ = 20_000


def _any_of(*patterns: str, flags: int = re.IGNORECASE) -> re.Pattern[str]:
    return re.compile("|".join(patterns), flags)


STACK_TRACE = _any_of(
    r"Traceback \(most recent call last\)",
    r'File "[^"\n]+", line \d+, in ',
    r"^\s*at (?:async |new )?(?:[\w.$<>\[\] ]{1,120} \()?(?:file:|node:|/|[A-Z]:\\|[\w.-]+/)[^\n]{0,300}?:\d+:\d+\)?$",
    r"^\s*at [\w.$<>/]+\([\w$]+\.(?:java|kt|scala):\d+\)",
    r"^\s*at [\w.<>`]+\(.{0,300}\) in .{1,300}:line \d+",
    r"goroutine \d+ \[running\]|panicked at [^\n]{0,200}\.rs:\d+|stack backtrace:",
    r"\.rb:\d+:in [`']|^#\d+ /\S+\.php\(\d+\)",
    flags=re.MULTILINE,
)
_NEVER_RAISED_ON_PURPOSE = [
    f"{name}Error"
    for name in [
        "Key",
        "Index",
        "Attribute",
        "Name",
        "UnboundLocal",
        "ZeroDivision",
        "Recursion",
        "Overflow",
        "Memory",
        "Assertion",
        "Reference",
        "UnicodeEncode",
        "UnicodeDecode",
        "NotImplemented",
    ]
]
_UNHANDLED = _any_of(
    rf"\b(?:{'|'.join(_NEVER_RAISED_ON_PURPOSE)})\b|codec can't (?:en|de)code|\bStopIteration\b",
    r"\b(?:NullPointer|NullReference|\w*IndexOutOf\w+|ClassCast|Arithmetic)Exception\b",
    r"'NoneType' object|object has no attribute|object is not (?:subscriptable|iterable|callable)|unhashable type",
    r"\b(?:list|string|tuple) index out of range|unsupported operand type|not supported between instances",
    r"(?:unexpected keyword|required positional) argument|can only concatenate|values to unpack",
    r"is not JSON serializable|Invalid array length",
    r"arg(?:ument)? is (?:an )?empty|maximum recursion depth|cannot access local variable|referenced before assignment",
    r"Cannot (?:read|set|destructure) propert|is not a function\b|is not iterable\b|Maximum call stack",
    r"nil pointer dereference|runtime error: |interface conversion:|called `\w+::unwrap",
    r"(?i:\b(?:unhandled|uncaught) (?:exception|error)|\bsomething went wrong\W*$)",
    r"(?i:(?:\bunexpected error(?: has)?(?: occurred)?|^server error)\W*$|^\W*unhandled\b)",
    r"^(?:Error(?: executing tool \S+)?: )?'\w+'$",
    flags=0,
)
_CALLS_ITSELF_INTERNAL = _any_of(r"\binternal (?:server )?error\b")
_NAMES_THE_CAUSE = _any_of(
    r"not found|\bno \w+|not exist|invalid|unknown|required|missing|must|expected|denied|not allowed"
)
# A parser's complaint is a fair answer to a parameter that takes its language, and an injection anywhere else.
_PARSER_COMPLAINT = _any_of(
    r'near ".{0,80}": syntax error|unrecognized token:|syntax error at or near|error in your SQL syntax|fts5: ',
    r"unterminated (?:quoted )?string|unterminated (?:character (?:set|class)|subpattern|group)|nothing to repeat",
    r"unbalanced parenthesis|bad escape|multiple repeat|invalid regular expression|division by zero\W*$",
)
_RAISED_BY_PARSERS = ("re.error", "PatternError", "OperationalError", "ProgrammingError")
_TAKES_A_LANGUAGE = _any_of(
    r"sql|\bselect\b|regex|regular expression|pattern|glob|expression|syntax|\bfts|divi[ds]|math"
)
_NO_REASON = _any_of(
    r"^\W*(?:(?:MCP error -?\d+: )?Error (?:executing|calling) tool \S+|(?:unknown )?error|failed)?\W*$"
)
# For a prompt or a template, the Python SDK says this even of a text where the handler takes a number.
MASKED_BY_THE_SDK = _any_of(
    r"Internal server error|Error (?:creating resource from template|rendering prompt) \S+", flags=0
)
_DELIBERATE = _any_of(
    r"\b(?:not|no|never|nothing|cannot|unable|must|should|need\w*|requir\w+|missing|expect\w*|only|too|already|please)\b",
    r"n't\b|invalid|unknown|unsupported|unrecogni[sz]ed|denied|forbidden|unauthori[sz]ed|exceed|empty|outside|valid",
    r"(?-i:\bE[A-Z]{4,}\b)|\bis a directory|\bbad\b|malformed|out of range|failed to|syntax|\b4\d\d\b|[^\x00-\x7f]{4}",
)
CALLS_IT_INVALID = _any_of(
    r"invalid|unknown|unsupported|unrecogni[sz]ed|not (?:a )?(?:valid|allowed|supported|one of|implemented)",
    r"must be|should be|too (?:large|big|small|high|low|many)|out of range|at (?:most|least)|(?:less|greater) than",
    r"maximum|minimum",
)
RATE_LIMITED = _any_of(
    r"rate.?limit|too many (?:requests|calls)|\b429\b|\bquota (?:is |was )?(?:exceed|reach|exhaust)",
    r"try again (?:later|in|after)|\bis busy\b",
)
DEPENDS_ON_STATE = _any_of(
    RATE_LIMITED.pattern,
    r"\bfirst\b|\bno (?:active|open|current)\b",
    r"not (?:yet |been )*(?:connected|initiali[sz]ed|started|running|open|loaded)",
    r"not (?:configured|set|installed|enabled)|\b(?:log|sign)(?:ged|ed)? ?in\b|unauthori[sz]ed|authenticat|api.?key",
    r"credential|\btoken\b|\b40[13]\b|client does(?: not|n't) support",
    r"\bno \w+(?: \w+)? (?:yet|found|available|exists?)\b|\b(?:is|are) empty\b",
)
NO_NETWORK = _any_of(
    r"ENOTFOUND|EAI_AGAIN|ECONNREFUSED|E(?:NET|HOST)UNREACH|getaddrinfo|fetch failed|name resolution|no such host",
    r"name or service not known|network is unreachable|connection (?:refused|issue|error|attempts failed)|ConnectError",
)
_OPENS_AS_AN_ERROR = _any_of(
    r"[^\w:]{0,4}(?:(?:\w+ ){0,2}\w*(?:error|exception)(?: (?:\w+ing|while|in|during|from|code|\d+)\b[^:\n]{0,60})?:"
    r"|failed(?::(?! ?\d+(?:[,;\n]|$))| to )|invalid \w+|traceback \(most"
    r"|(?:sorry\W+|oops\W+)?(?:(?:an? (?:\w+ )?)?(?:error|exception) (?:has )?occurr?ed|something went wrong)"
    r"(?:\W*$|[^:\n]{0,60}:))"
)


_OPENS_WITH_REGRET = _any_of(
    r"\W{0,4}(?:could ?n[o']t|cannot|can't|unable|sorry|oops|something went|an? (?:\w+ )?error)"
)
_KEYS_OF_AN_ERROR = {"error", "message", "code", "success", "ok", "status", "details", "stack", "traceback"}


def is_unhandled(text: str, tool_wording: str) -> bool:
    """Whether an error is an exception that nobody meant. `tool_wording` is the tool's definition, as text."""
    text = text[:LONGEST_READ]
    if _UNHANDLED.search(text) or (_CALLS_ITSELF_INTERNAL.search(text) and not _NAMES_THE_CAUSE.search(text)):
        return True
    return bool(_PARSER_COMPLAINT.search(text)) and not _TAKES_A_LANGUAGE.search(tool_wording)


def masked_exception(stderr: str, tool_wording: str) -> str | None:
    """The Python SDK logs a handler's exception as the cause of its own. Its logger wraps lines in mid-word."""
    log = "".join(stderr.split())
    cause, chained, _ = log.rpartition("Theaboveexceptionwasthedirectcause")
    names = re.findall(r"(?:[A-Z][A-Za-z]{2,20}?Error|re\.error)(?=:)", cause[-600:]) if chained else []
    of_parsers = () if _TAKES_A_LANGUAGE.search(tool_wording) else _RAISED_BY_PARSERS
    unmeant = (*_NEVER_RAISED_ON_PURPOSE, "TypeError", *of_parsers)
    return next((each for each in unmeant if names and names[-1].endswith(each)), None)


def gives_no_reason(text: str) -> bool:
    return _NO_REASON.match(text[:LONGEST_READ]) is not None


def is_deliberate(text: str) -> bool:
    """SDKs send whatever a handler throws as -32603, so only the words tell a refusal from a breakdown."""
    return _DELIBERATE.search(text[:LONGEST_READ]) is not None


def reads_as_an_error(text: str) -> bool:
    data = parsed_json(text[:LONGEST_READ])
    if isinstance(data, dict):
        return bool(data.get("error")) and data.keys() <= _KEYS_OF_AN_ERROR
    # "Could not find any" is a fair answer to a search, unless an exception follows.
    if _OPENS_WITH_REGRET.match(text) and (STACK_TRACE.search(text) or _UNHANDLED.search(text)):
        return True
    return _OPENS_AS_AN_ERROR.match(text) is not None


def mentions(text: str, word: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text[:LONGEST_READ], re.IGNORECASE) is not None
