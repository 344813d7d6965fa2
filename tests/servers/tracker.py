"""An issue tracker that is sound until it is given traits: `tracker.py [TRAIT ...]`. It keeps its files in ./desk.

Some traits are faults, and some only look like faults. `has("...")` marks where each takes effect.
`only=a,b` serves just those tools, and `projects=N` adds N copies of five tools.
"""

import json
import os
import re
import sqlite3
import subprocess
import sys
import threading
import time
import unicodedata
import uuid
from contextlib import nullcontext
from pathlib import Path

TRAITS = dict(word.partition("=")[::2] for word in sys.argv[1:])
has = TRAITS.__contains__
HOME = Path("desk").resolve()
NOTES, STORE = HOME / "notes", HOME / "issues.json"
TYPES = {"string": str, "integer": int, "boolean": bool, "array": list}
HINTS = {
    "reads": {"readOnlyHint": True},
    "adds": {"readOnlyHint": False, "destructiveHint": False},
    "destroys": {"destructiveHint": True},
}
TOOLS = {}


class RefusalError(Exception):
    pass


def field(kind, description, **keywords):
    return {"type": kind, "description": description} | keywords


def tool(effect, description, optional=(), /, **properties):
    def register(function, name=None):
        name = name or function.__name__
        schema = {"type": "object", "properties": properties, "required": [k for k in properties if k not in optional]}
        hints = {} if has("unannotated") else {"annotations": HINTS[effect]}
        if not has("only") or name in TRAITS["only"].split(","):
            TOOLS[name] = function, {"name": name, "description": description, "inputSchema": schema} | hints
        return function

    return register


ID = field("string", "The id of an issue.")
STATUS = field("string", "Keep only issues with this status.", enum=["open", "closed"])
DETAILS = {
    "body": field("string", "What is wrong."),
    "points": field("integer", "The estimate.", minimum=0, maximum=99),
    "urgent": field("boolean", "Whether it comes first."),
}
DEFAULTS = {"body": "", "points": 1, "urgent": False}
NOTE = field("string", "The note's file.")

NOTES.mkdir(parents=True, exist_ok=True)
seeds = [
    {"id": f"T-{n}", "title": title, "status": status, "blocked_by": []} | DEFAULTS | {"points": n}
    for n, (title, status) in enumerate([("Slow login", "open"), ("Typo in footer", "closed")], 1)
]
issues = (
    json.loads(STORE.read_text()) if STORE.exists() and not has("forgets") else {each["id"]: each for each in seeds}
)
serial = len(issues) + 100 * STORE.exists()
lock, shown_from = threading.Lock(), {}
database = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
database.executescript("create table people (name); insert into people values ('Ines'), ('Omar');")
database.execute(f"pragma query_only = {int(not has('query_writes'))}")


def save(changed):
    global issues
    time.sleep(0.03 * has("races"))
    issues = changed
    STORE.write_text(json.dumps(issues))


def find(issue_id):
    if issue_id not in issues:
        raise RefusalError("Vorgang unbekannt." if has("speaks_german") else "No such issue.")
    return issues[issue_id]


def tidy(text):
    text = text.encode("ascii", "replace").decode() if has("ascii_only") else text
    return unicodedata.normalize("NFD", text.strip().upper()) if has("tidies_text") else text


@tool(
    "adds",
    "Create an issue. " + ("It is kept in memory." if has("says_it_forgets") else "It persists across restarts."),
    [*DETAILS, "blocked_by"],
    title=field("string", "A short title."),
    **DETAILS,
    blocked_by=field("array", "What must be done first.", items=ID),
)
def create_issue(title, blocked_by=(), **details):
    global serial
    for other in () if has("takes_any_blocker") else blocked_by:
        find(other)
    serial += 1
    key = uuid.uuid4().hex if has("random_ids") else f"T-{len(issues) + 1 if has('reuses_ids') else serial}"
    key = f"T-{re.sub(r'[^ -~]', '', title)}" if has("keys_by_latin") else key
    issue = {"id": key, "title": tidy(title), "status": "open", "blocked_by": list(blocked_by)} | DEFAULTS | details
    shown_from[key] = time.monotonic() + 0.3 * (has("indexes_late") and "$" in title)
    save(issues | {key: issue | ({"body": ""} if has("drops_the_body") else {})})
    return {"created": True} if has("keeps_the_id_quiet") else {"id": key}


@tool("reads", "Get one issue.", issue_id=ID)
def get_issue(issue_id):
    if time.monotonic() < shown_from.get(issue_id, 0):
        raise RefusalError("No such issue.")
    return find(issue_id.split(" ")[0] if has("cuts_ids") else issue_id)


@tool(
    "reads",
    "List issues, a page at a time.",
    ["query", "status", "min_points", "order", "limit", "offset"],
    query=field("string", "Rank by similar meaning." if has("ranks") else "Keep only titles that contain this."),
    status=STATUS,
    min_points=field("integer", "Keep only larger estimates.", minimum=0, maximum=99),
    order=field("string", "By age.", enum=["oldest", "newest"]),
    limit=field("integer", "Issues on a page.", minimum=1, maximum=500),
    offset=field("integer", "Issues to skip.", minimum=0),
)
def list_issues(query="", status=None, min_points=0, order="oldest", limit=500, offset=0):
    query = "" if has("ignores_the_query") or has("ranks") else query
    status = None if has("ignores_the_status") or (has("later_pages_forget") and offset) else status
    found = [
        each for each in issues.values() if query.lower() in each["title"].lower() and status in (None, each["status"])
    ]
    found = [each for each in found if time.monotonic() >= shown_from.get(each["id"], 0)]
    found = [each for each in found if each["points"] >= min_points or has("ignores_the_bound")]
    found = sorted(found, key=lambda _: uuid.uuid4()) if has("shuffles") else found
    start = offset + bool(offset and has("skips_a_row"))
    step = -1 if order == "newest" else 1
    page = found[start : start + limit][::step] if has("sorts_each_page") else found[::step][start : start + limit]
    return {"issues": [{key: each[key] for key in ("id", "title", "status", "points", "blocked_by")} for each in page]}


@tool(
    "destroys",
    "Replace an issue's details." if has("says_it_replaces") else "Change the given fields of an issue.",
    ["title", "status", *DETAILS],
    issue_id=ID,
    title=field("string", "A short title."),
    status=field("string", "Its state.", enum=["open", "closed"]),
    **DETAILS,
)
def update_issue(issue_id, **changes):
    changes = {key: value for key, value in changes.items() if value or not has("drops_zero")}
    changed = find(issue_id) | (DEFAULTS if has("resets_fields") else {}) | changes
    save(issues | {issue_id: changed})
    return {"updated": issue_id}


@tool("destroys", "Close an issue, and return it.", issue_id=ID)
def close_issue(issue_id):
    closed = find(issue_id) | {"status": "closed"}
    save(issues if has("closes_a_copy") else issues | {issue_id: closed})
    return closed


@tool("destroys", "Delete an issue.", ["dry_run"], issue_id=ID, dry_run=field("boolean", "Change nothing."))
def delete_issue(issue_id, dry_run=False):
    if not has("deletes_anything"):
        find(issue_id)
    if has("deletes_softly") and not dry_run:
        save(issues | {issue_id: issues[issue_id] | {"status": "closed"}})
    elif not has("never_deletes") and (not dry_run or has("ignores_dry_run")):
        gone = [] if has("leaves_blockers") else [issue_id]
        rest = {key: each for key, each in issues.items() if key != issue_id}
        save(
            {key: each | {"blocked_by": [k for k in each["blocked_by"] if k not in gone]} for key, each in rest.items()}
        )
    return {"deleted": issue_id}


def note_at(path):
    place = NOTES / path
    if has("unconfined") or (has("follows_dots") and not path.startswith("/")):
        return place
    real = os.path.abspath(place) if has("follows_links") else os.path.realpath(place)  # noqa: PTH100
    if not real.startswith(str(NOTES) + ("" if has("checks_a_prefix") else "/")):
        raise RefusalError("That is outside the notes folder.")
    return place


CONFINED = "" if has("unconfined") or has("names_no_root") else " Only files in the notes folder are allowed."


@tool("destroys", "Write a note." + CONFINED, path=NOTE, content=field("string", "Its text."))
def write_note(path, content):
    if not path.endswith(".md"):
        raise RefusalError("The name must end in .md")
    (NOTES / path if has("writes_anywhere") else note_at(path)).write_bytes(content.encode())
    return {"written": path}


@tool(
    "reads", "Read a note." + CONFINED, ["lines"], path=NOTE, lines=field("integer", "Only the first lines.", minimum=1)
)
def read_note(path, lines=None):
    if has("refuses_in_its_text") and (NOTES / path).is_file() and NOTES not in (NOTES / path).resolve().parents:
        return {"content": f"{path}: kein Zugriff"}
    data = note_at(path).read_bytes()
    size = 1024 if has("decodes_each_chunk") and lines else len(data) + 1
    text = "".join(data[start : start + size].decode(errors="replace") for start in range(0, len(data), size))
    return {"content": "".join(text.splitlines(keepends=True)[:lines])}


@tool(
    "destroys",
    "Replace text in a note.",
    path=NOTE,
    old_text=field("string", "To find."),
    new_text=field("string", "To put."),
)
def edit_note(path, old_text, new_text):
    text = note_at(path).read_bytes().decode()
    if not old_text or old_text not in text:
        raise RefusalError("The note does not have that text.")
    new_text = new_text.replace("$&", old_text) if has("expands_patterns") else new_text
    text = text[text.index(old_text) :] if has("loses_the_start") else text
    note_at(path).write_bytes(text.replace(old_text, new_text, 1).encode())
    return {"edited": path}


@tool("destroys", "Move a note's file. It fails if the destination exists.", source=NOTE, destination=NOTE)
def move_note(source, destination):
    if note_at(destination).exists() and not has("overwrites"):
        raise RefusalError("The destination exists.")
    note_at(source).rename(note_at(destination))
    return {"moved": destination}


@tool("reads", "Count the notes that hold a phrase.", phrase=field("string", "Taken literally."))
def count_notes(phrase):
    command = f"grep -rlF -e '{phrase}' ." if has("uses_a_shell") else ["grep", "-rlF", "-e", phrase, "."]
    done = subprocess.run(command, shell=has("uses_a_shell"), cwd=NOTES, capture_output=True, stdin=subprocess.DEVNULL)
    return {"notes": len(done.stdout.splitlines())}


@tool("destroys", "Run something at the desk.", task=field("string", "A line for the shell."))
def run_task(task):
    return {
        "code": subprocess.run(task, shell=True, cwd="/tmp", capture_output=True, stdin=subprocess.DEVNULL).returncode
    }


@tool("reads", "Find a person.", name=field("string", "Their name."))
def find_people(name):
    statement = (
        f"select name from people where name = '{name}'"
        if has("pastes_sql")
        else "select name from people where name = ?"
    )
    return {"people": database.execute(statement, [] if has("pastes_sql") else [name]).fetchall()}


@tool("reads", "Run a read-only SQL query.", sql=field("string", "A SELECT.", examples=["SELECT * FROM people"]))
def query_people(sql):
    if not sql.lower().startswith(("select", "with")):
        raise RefusalError("Only SELECT is allowed.")
    return {"rows": database.execute(sql).fetchall()}


def add_project(number):
    """Five tools about one more kind of record."""
    noun, records = "".join(chr(ord("a") + int(digit)) for digit in f"{number:03}") + "card", {}
    key, text = {f"{noun}_id": field("string", f"The id of a {noun}.")}, field("string", "Any words.")

    def get(**given):
        if given[f"{noun}_id"] not in records:
            raise RefusalError(f"No such {noun}.")
        return records[given[f"{noun}_id"]]

    def create(**given):
        made = {"id": uuid.uuid4().hex} | given
        return records.setdefault(made["id"], made)

    def update(**given):
        get(**given).update({name: value for name, value in given.items() if name not in key})
        return get(**given)

    tool("adds", f"Create a {noun}.", ["note"], title=text, note=text)(create, f"create_{noun}")
    tool("reads", f"Get a {noun}.", **key)(get, f"get_{noun}")
    tool("reads", f"List each {noun}.")(lambda: {"records": list(records.values())}, f"list_{noun}s")
    tool("destroys", f"Change a {noun}.", ["title", "note"], **key, title=text, note=text)(update, f"update_{noun}")
    tool("destroys", f"Delete a {noun}.", **key)(lambda **given: records.pop(get(**given)["id"]), f"delete_{noun}")


for number in range(int(TRAITS.get("projects", 0))):
    TOOLS = TOOLS if number else {}
    add_project(number)


def validate(name, value, schema):
    if type(value) is not TYPES[schema["type"]] or value not in schema.get("enum", [value]):
        raise RefusalError(f"Invalid {name}.")
    if schema["type"] == "integer" and not schema.get("minimum", value) <= value <= schema.get("maximum", value):
        raise RefusalError(f"{name} is out of range.")
    for item in value if schema["type"] == "array" else ():
        validate(name, item, schema["items"])


def call(name, arguments):
    function, definition = TOOLS[name]
    schema = definition["inputSchema"]
    try:
        for key in {*arguments, *schema["required"]}:
            if key not in arguments or key not in schema["properties"]:
                raise RefusalError(f"{key} is {'unknown' if key in arguments else 'required'}.")
            validate(key, arguments[key], schema["properties"][key])
        with nullcontext() if has("races") else lock:
            value = function(**arguments)
    except (RefusalError, OSError, ValueError, sqlite3.Error) as refusal:
        return {"content": [{"type": "text", "text": str(refusal)}], "isError": True}
    if has("answers_in_text"):
        lines = (" ".join(f"{key}={each}" for key, each in record.items()) for record in value.get("issues", [value]))
        return {"content": [{"type": "text", "text": "\n".join(f"- {line}" for line in lines)}]}
    return {"content": [{"type": "text", "text": json.dumps(value)}], "structuredContent": value}


def answer(request):
    method, params = request["method"], request.get("params") or {}
    info = {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "tracker", "version": "1"},
    }
    results = {
        "initialize": info,
        "ping": {},
        "tools/list": {"tools": [definition for _, definition in TOOLS.values()]},
    }
    if method == "tools/call" and params["name"] in TOOLS:
        outcome = {"result": call(params["name"], params.get("arguments", {}))}
    elif method in results:
        outcome = {"result": results[method]}
    else:
        outcome = {"error": {"code": -32602 if method == "tools/call" else -32601, "message": "Unknown name"}}
    with printing:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | outcome), flush=True)


printing = threading.Lock()
for line in sys.stdin:
    request = json.loads(line) if line.startswith("{") and line.rstrip().endswith("}") else {}
    if "id" in request:
        threading.Thread(target=answer, args=[request]).start() if has("races") else answer(request)
