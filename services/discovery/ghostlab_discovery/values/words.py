"""What a parameter's name, format and description say about its value."""

import json
import re
from functools import lru_cache

# Hosts are in names and ranges that are reserved for documentation, so a tool that uses them reaches nobody.
RESERVED_HOST = "ghostlab.invalid"

_BY_FORMAT = {
    "date-time": "2024-01-15T09:30:00Z",
    "date": "2024-01-15",
    "time": "09:30:00Z",
    "duration": "PT1S",
    "email": f"someone@{RESERVED_HOST}",
    "idn-email": f"someone@{RESERVED_HOST}",
    "hostname": RESERVED_HOST,
    "idn-hostname": RESERVED_HOST,
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": f"https://{RESERVED_HOST}/page",
    "url": f"https://{RESERVED_HOST}/page",
    "iri": f"https://{RESERVED_HOST}/page",
    "uri-reference": f"https://{RESERVED_HOST}/page",
    "uuid": "3f2b8c1e-7a4d-4e9b-9c55-0d6e1f2a3b4c",
    "regex": "a",
    "json-pointer": "/a",
    "byte": "YQ==",
    "base64": "YQ==",
}
_ADDRESS_FORMATS = {"email", "idn-email", "hostname", "idn-hostname", "ipv4", "ipv6", "uri", "url", "iri"}
_FORMAT_BY_WORD = {
    **dict.fromkeys(("url", "uri", "link", "href", "endpoint", "webhook", "website"), "uri"),
    **dict.fromkeys(("host", "hostname", "domain"), "hostname"),
    **dict.fromkeys(("email", "recipient"), "email"),
    **dict.fromkeys(("timestamp", "datetime", "since", "until"), "date-time"),
    **dict.fromkeys(("date", "day"), "date"),
    "ip": "ipv4",
    "uuid": "uuid",
}
_BY_WORD = {
    "time": "09:30",
    "timezone": "UTC",
    "tz": "UTC",
    "language": "en",
    "lang": "en",
    "locale": "en-US",
    "country": "US",
    "currency": "USD",
    "phone": "+12025550100",
    "sql": "SELECT 1",
    "expression": "1 + 1",
    "json": "{}",
    "revision": "HEAD",
    "ref": "HEAD",
    "cell": "A1",
    "range": "A1:C4",
    "glob": "*",
    "cron": "0 9 * * 1",
}
_PLACE_WORDS = {
    "path",
    "file",
    "filename",
    "filepath",
    "dir",
    "directory",
    "folder",
    "repo",
    "repository",
    "root",
    "cwd",
}
ID_WORDS = {"id", "uuid", "guid", "key", "slug", "code", "number", "sku", "hash", "handle"}
MOVE_ENDS = {"source", "src", "destination", "dest", "dst", "target"}
SEARCH_WORDS = {"query", "q", "search", "keyword", "pattern", "filter", "find", "old", "contain", "phrase"}
_VERBS = (
    "get list read search find fetch show describe query lookup view open create add new make write insert save store "
    "register append update set edit modify patch put rename move copy delete remove drop clear prune purge mark"
)
_FILLERS = "all by to from of for in on or and with a an the many multiple batch bulk info detail"
_NOT_A_SUBJECT = frozenset(f"{_VERBS} {_FILLERS}".split())
_POSITION_WORDS = {"offset", "page", "index", "start", "end", "line", "row", "column", "skip", "id", "number", "year"}
_WAIT_WORDS = {"duration", "delay", "sleep", "wait", "timeout", "second", "sec", "ms", "millisecond", "interval"}

_QUOTED = re.compile(r"""(?<!\w)(?:'([^'\n]{1,80})'|"([^"\n]{1,80})"|`([^`\n]{1,80})`)(?!\w)""")
_INTRODUCED = re.compile(
    r"(?:\be\.g\.|\bfor example|\bsuch as|\bexamples?:)[,:]?\s+([^\s,;()'\"`]{1,80})", re.IGNORECASE
)
_ADDRESS = re.compile(
    r"://|\S@\S+\.\w|\b\d{1,3}(\.\d{1,3}){3}\b|\blocalhost\b|[a-z][\w-]*:\d{2,5}\b|\w\.[a-z]{2,}\b", re.IGNORECASE
)
_FILE_NAME = re.compile(r"[\w*./ -]*\.(txt|json|csv|tsv|ya?ml|toml|xml|html|png|jpe?g|pdf|xlsx|docx|pptx|js|ts|log|db)")


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """`orderIds` and `order_id` both give `order`, `id`."""
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+", name)
    return tuple(_singular(part.lower()) for part in parts)


@lru_cache(maxsize=4096)
def subject_of(tool: str) -> frozenset[str]:
    """What a tool is about: `order` for `list_orders` and for `createOrder`."""
    return frozenset(words(tool)) - _NOT_A_SUBJECT


def _singular(word: str) -> str:
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    if word.endswith(("ches", "shes", "xes", "sses")):
        return word[:-2]
    return word[:-1] if len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us")) else word


def format_of(name: str, declared: str) -> str:
    return declared or next((_FORMAT_BY_WORD[word] for word in reversed(words(name)) if word in _FORMAT_BY_WORD), "")


def typical_text(name: str, declared_format: str, description: str) -> list[str]:
    texts = [_BY_FORMAT.get(format_of(name, declared_format)), *map(_BY_WORD.get, reversed(words(name)))]
    texts += [_BY_WORD["sql"] if re.search(r"\b(SQL|SELECT)\b", description) else None, "." if is_place(name) else None]
    return [text for text in texts if text]


def quoted_examples(description: str) -> list[str]:
    quoted = ["".join(groups) for groups in _QUOTED.findall(description[:2000])]
    return quoted + [
        text.rstrip(".") for text in _INTRODUCED.findall(description[:2000]) if text not in ("a", "an", "the")
    ]


def takes_address(name: str, declared_format: str) -> bool:
    return format_of(name, declared_format) in _ADDRESS_FORMATS


def reaches_someone(value: object) -> bool:
    """Whether a value may hold an address outside the reserved names. Any dotted name may be a host's."""
    text = str(value)
    is_a_file = (text.startswith(("/", "./")) and not text.startswith("//")) or _FILE_NAME.fullmatch(text)
    return RESERVED_HOST not in text and not is_a_file and _ADDRESS.search(text) is not None


def is_place(name: str) -> bool:
    return not _PLACE_WORDS.isdisjoint(words(name))


def is_position(name: str) -> bool:
    """Whether the data at hand, and not only the schema, decides how large the value may be."""
    return not _POSITION_WORDS.isdisjoint(words(name)) and "size" not in words(name)


def is_wait(name: str) -> bool:
    """Whether a large value asks the tool to be slow."""
    return not _WAIT_WORDS.isdisjoint(words(name))


def as_typed(value: object) -> str:
    """JSON on one line, for a message."""
    return json.dumps(value, ensure_ascii=False)
