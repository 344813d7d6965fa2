"""A small MCP server with faults to report. With --fixed it has none. It needs only Python."""

import json
import sys

FIXED = "--fixed" in sys.argv
BOOKS = {"b1": "Middlemarch", "b2": "The Waves", "b3": "Moby-Dick"}
PERCENT = {"type": "integer", "minimum": 0, "maximum": 100, "default": 10, "description": "The discount."}
BOOK_ID = {"type": "string", "enum": list(BOOKS), "description": "A book's id."}
WORDS = {"type": "array", "description": "Words of the title."} | ({"items": {"type": "string"}} if FIXED else {})


def search_books(words):
    return [title for title in BOOKS.values() if all(str(word).lower() in title.lower() for word in words)]


def get_book(book_id):
    return {"id": book_id, "title": BOOKS[book_id]}


def get_copies_for_budget(discount):
    price = 20 * (100 - discount) / 100
    return "any number" if FIXED and not price else int(200 // price)


TOOLS = {
    "search_books": (search_books, "Finds the books whose titles have all the words.", "words", WORDS),
    "get_book": (get_book, "Gives the title of one book of the shop.", "book_id", BOOK_ID),
    "get_copies_for_budget": (get_copies_for_budget, "Tells how many copies $200 buys.", "discount", PERCENT),
}


def definition(name):
    _, description, parameter, schema = TOOLS[name]
    inputs = {"type": "object", "properties": {parameter: schema}, "required": [parameter]}
    return {"name": name, "description": description, "inputSchema": inputs, "annotations": {"readOnlyHint": True}}


def fits(value, schema):
    if schema["type"] == "integer":
        return type(value) is int and schema["minimum"] <= value <= schema["maximum"]
    if schema["type"] == "array":
        return isinstance(value, list) and (not FIXED or all(isinstance(word, str) for word in value))
    return value in schema["enum"]


def call(name, arguments):
    function, _, parameter, schema = TOOLS[name]
    valid = isinstance(arguments, dict) and fits(arguments.get(parameter), schema)
    text = json.dumps(function(arguments[parameter])) if valid else f"`{parameter}` is missing or invalid."
    return {"content": [{"type": "text", "text": text}], "isError": not valid}


def answer(method, params):
    if method == "initialize":
        about = {"name": "bookshop", "version": "1.4.0"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": list(map(definition, TOOLS))}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "Method not found"}}
    if params.get("name") not in TOOLS:
        return {"error": {"code": -32602, "message": "Unknown tool"}}
    return {"result": call(params["name"], params.get("arguments"))}


for line in sys.stdin:
    try:
        request = json.loads(line)
    except ValueError:
        continue
    if "id" in request:
        reply = answer(request["method"], request.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
