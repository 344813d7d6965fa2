"""Text that runtimes and SDKs write, which is the same whatever language a server speaks."""

import re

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
_SLIPS = (
    "Key Index Attribute Name UnboundLocal ZeroDivision Recursion Overflow Memory Assertion Reference NotImplemented"
)
_NEVER_RAISED_ON_PURPOSE = [f"{name}Error" for name in (*_SLIPS.split(), "UnicodeEncode", "UnicodeDecode")]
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
    r"\bTypeError: (?!fetch failed|Invalid URL)|(?i:^(?:MCP error -32603: )?internal (?:server )?error\W*$)",
    r"^(?:Error(?: executing tool \S+)?: )?'\w+'$",
    flags=0,
)
# A parser's complaint is a fair answer to a parameter that takes its language, and an injection anywhere else.
SQL_COMPLAINT = _any_of(
    r'near \\?".{0,80}": syntax error|unrecognized token:|syntax error at or near|error in your SQL syntax',
    r"unterminated quoted string|unclosed quotation mark",
)
_PARSER_COMPLAINT = _any_of(
    SQL_COMPLAINT.pattern,
    r"fts5: ",
    r"unterminated (?:quoted )?string|unterminated (?:character (?:set|class)|subpattern|group)|nothing to repeat",
    r"unbalanced parenthesis|bad escape|multiple repeat|invalid regular expression|division by zero\W*$",
)
_RAISED_BY_PARSERS = ("re.error", "PatternError", "OperationalError", "ProgrammingError")
_TAKES_A_LANGUAGE = _any_of(r"sql|\bselect\b|regex|regul|pattern|glob|expres|syntax|\bfts|divi[ds]|math")
_NO_REASON = _any_of(
    r"^\W*(?:(?:MCP error -?\d+: )?Error (?:executing|calling) tool \S+|(?:unknown )?error|failed)?\W*$"
)
# For a prompt or a template, the Python SDK says this even of a text where the handler takes a number.
MASKED_BY_THE_SDK = _any_of(
    r"Internal server error|Error (?:creating resource from template|rendering prompt) \S+", flags=0
)
# The official SDKs check a result against `outputSchema` themselves, and send this in its place.
BROKE_ITS_SCHEMA = _any_of(
    r"Output validation error|Invalid structured content for tool|Invalid tools/call result", flags=0
)
RATE_LIMITED = _any_of(
    r"rate.?limit|too many (?:requests|calls)|\b429\b|\bquota (?:is |was )?(?:exceed|reach|exhaust)",
    r"try again (?:later|in|after)|\bis busy\b",
)
NO_NETWORK = _any_of(
    r"\bENOTFOUND|EAI_AGAIN|ECONNREFUSED|E(?:NET|HOST)UNREACH|getaddrinfo|fetch failed|name resolution|no such host",
    r"name or service not known|network is unreachable|connection (?:refused|issue|error|attempts failed)|ConnectError",
    r"NameResolutionError|dns error|Max retries exceeded with url",
)


def is_unhandled(text: str, tool_wording: str) -> bool:
    """Whether an error is an exception that nobody meant. `tool_wording` is the tool's definition, as text."""
    text = text[:LONGEST_READ]
    if _UNHANDLED.search(text):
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


def mentions(text: str, word: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text[:LONGEST_READ], re.IGNORECASE) is not None
