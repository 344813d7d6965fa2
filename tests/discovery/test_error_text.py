import pytest

from ghostlab_discovery.replies.contents import result_faults
from ghostlab_discovery.replies.error_text import NO_NETWORK, STACK_TRACE
from ghostlab_discovery.replies.reading import read
from ghostlab_discovery.tool import Tool
from ghostlab_mcp.exchange import Exchange


def reading(text, *, code=None, is_error=True, tool="find_parcels", description=""):
    result = {"content": [{"type": "text", "text": text}], "isError": is_error}
    response = {"error": {"code": code, "message": text}} if code else {"result": result}
    return read(Exchange({"method": "tools/call"}, response), Tool(tool, {"name": tool, "description": description}))


@pytest.mark.parametrize("code", [None, -32603, -32602])
@pytest.mark.parametrize(
    "text",
    [
        "Parcel not found",
        "Unknown parcel: 'sample'",
        "Invalid timezone: 'UTC2'",
        "ENOENT: no such file or directory, open '/srv/x'",
        "Internal error: no parcel has that id",
        '[{"code": "invalid_type", "expected": "string", "path": ["text"]}]',
        "Division by zero is not allowed",
        "该包裹不存在",
        "Unknown city",
        "Ciudad desconocida",
        "Pick a city from the catalogue",
    ],
)
def test_a_refusal_is_polite_whatever_its_code(text, code):
    assert reading(text, code=code) == "refusal"


@pytest.mark.parametrize(
    "text",
    [
        "Cannot read properties of undefined (reading 'length')",
        "text.toLowerCase is not a function",
        "Error executing tool find_parcels: list index out of range",
        "Error executing tool find_parcels: 'town'",
        "'NoneType' object has no attribute 'lower'",
        "'ascii' codec can't encode character",
        "Internal Server Error",
        "TypeError: Argument ist keine Zahl",
        'near "s": syntax error',
    ],
)
def test_an_exception_that_nobody_meant_is_a_breakdown(text):
    assert reading(text) == "breakdown"


def test_a_tool_that_takes_sql_may_complain_of_its_syntax():
    assert reading('near "s": syntax error', description="Runs a SQL query.") == "refusal"


@pytest.mark.parametrize(
    ("text", "tool", "expected"),
    [
        ("Error: no such parcel", "get_parcel", "unflagged"),
        ('{"error": "no such parcel"}', "get_parcel", "unflagged"),
        ('{"ok": false}', "get_parcel", "unflagged"),
        ('{"error": "Kein Paket geladen", "available": []}', "get_parcel", "unflagged"),
        ("401 Unauthorized", "get_parcel", "unflagged"),
        ("Request failed with status code 401", "get_parcel", "unflagged"),
        ("HTTP error! status: 403", "get_parcel", "unflagged"),
        ("Authentication failed. Check your key.", "get_parcel", "unflagged"),
        ("Request failed with status code 401", "get_last_error", "success"),
        ('{"message": "Bad credentials", "status": "401"}', "get_parcel", "unflagged"),
        ('{"id": 7, "status": "error", "error": "boom", "town": "Bari"}', "get_job", "success"),
        ("Parcel not found", "get_parcel", "doubtful"),
        ('{"error": null, "parcel": 1}', "get_parcel", "success"),
        ("Could not list them.\nTraceback (most recent call last):", "get_parcel", "unflagged"),
        ('{"error": "boom", "stack": "at find (/srv/index.js:12:7)"}', "get_parcel", "unflagged"),
        ("Could not find any parcel for that town.", "find_parcels", "success"),
        ("An error occurred: division by zero", "get_stats", "unflagged"),
        ("An unexpected error occurred while reading: [Errno 2]", "get_stats", "unflagged"),
        ("Sorry, something went wrong.", "get_stats", "unflagged"),
        ("An error occurred in 2% of the scans.", "get_stats", "success"),
        ("No error occurred.", "get_stats", "success"),
        ("Error rate: 2%", "get_stats", "success"),
        ("Failed: 0, delivered: 12", "get_stats", "success"),
        ("Failed: 3 scanners are down", "get_stats", "unflagged"),
        ("Invalid address: no postcode", "check_address", "success"),
        ("Invalid address: no postcode", "get_route", "unflagged"),
        ("Errors: 0", "get_stats", "success"),
        ("ERROR: the disk is not mounted", "read_logs", "success"),
    ],
)
def test_a_success_is_taken_for_an_error_only_if_it_is_worded_as_one(text, tool, expected):
    assert reading(text, is_error=False, tool=tool) == expected


@pytest.mark.parametrize(
    ("text", "is_a_trace"),
    [
        ("Error: x\n    at find (/srv/depot/index.js:12:7)", True),
        ("Error: x\n    at file:///srv/depot/index.js:12:7", True),
        ("\tat com.depot.Finder.find(Finder.java:41)", True),
        ("goroutine 1 [running]:", True),
        ("The van leaves\nat 10:30:00", False),
        ("Syntax error at line 3:14", False),
    ],
)
def test_stack_traces(text, is_a_trace):
    assert bool(STACK_TRACE.search(text)) == is_a_trace


@pytest.mark.parametrize(
    ("text", "sent", "severities"),
    [
        ("[object Object],[object Object]", "", ["error"]),
        ("<coroutine object find at 0x7f3a>", "", ["error"]),
        ("Parcel: [object Promise]", "", ["warning"]),
        ("[object Object]", "[object Object]", []),
        ("A label read [object Object]. " + "It was printed anew. " * 20, "", []),
    ],
)
def test_a_placeholder_is_no_result(text, sent, severities):
    request = {"method": "tools/call", "params": {"arguments": {"text": sent}}}
    exchange = Exchange(request, {"result": {"content": [{"type": "text", "text": text}]}})
    assert [each.severity for each in result_faults(exchange, "success", Tool("find", {"name": "find"}))] == severities


def test_a_missing_file_is_not_a_missing_network():
    assert NO_NETWORK.search("Error: ENOTFOUND api.invalid")
    assert not NO_NETWORK.search("FileNotFoundError: a.txt")
