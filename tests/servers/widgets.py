"""Small widgets, most of them broken in one way: `widgets.py NAME...` has the tool `show_NAME` for each."""

import json
import os
import sys
import time
from itertools import count
from pathlib import Path

CONNECT = """<script>
const send = (message) => parent.postMessage({jsonrpc: "2.0", ...message}, "*");
const waiting = [];
const ask = (method, params) => new Promise((done) => send({id: waiting.push(done) - 1, method, params}));
const say = (text) => document.body.append(text + " ");
addEventListener("message", ({data}) => {
  if (data.method === "ui/resource-teardown") (window.onTeardown ?? send)({id: data.id, result: {}});
  else data.method ? window.onNews?.(data) : waiting[data.id](data);
});
ask("ui/initialize", GREETING).then(({error}) => error || send({method: "ui/notifications/initialized"}));
</script>"""
GREETING = {"protocolVersion": "2026-01-26", "appInfo": {"name": "widget", "version": "1"}, "appCapabilities": {}}
CDN = os.environ.get("CDN", "https://cdn.invalid")
POLLS = count()
FEED = "wss://feed.invalid"
SETTINGS = {
    "declared": {"csp": {"resourceDomains": [CDN]}},
    "live": {"csp": {"connectDomains": [FEED]}},
    "devices": {"permissions": {"camera": {}, "microphone": {}, "geolocation": {}}},
    "copying": {"permissions": {"clipboardWrite": {}}},
    "dictating": {"permissions": {"microphone": {}}},
    "misdeclared": {"permissions": {"clipboard-write": {}, "camera": True}, "connectDomains": [CDN]},
}
COPY = """<button onclick="navigator.clipboard.writeText('a').then(() => say('Copied'))">Copy</button>"""
ON_INPUT = "<script>window.onNews = ({{params}}) => params.arguments && ({})(params.arguments)</script>"
INPUTS = {
    "defaults": {"properties": {"tune": {"type": "string", "default": "C D E"}}},
    **{
        name: {"properties": {"shader": {"type": "string"}}, "required": ["shader"]}
        for name in ("compiling", "crashing", "refused")
    },
}

PAGES = {
    "sound": """<style>:root { color-scheme: light dark }</style>
        <button onclick='this.textContent = `Count ${++this.value}`' value=0>Count 0</button>""",
    "script_error": "<p>Hello</p><script>undefinedFunction()</script>",
    "no_handshake": "<p>Hello</p>",
    "blocked": f"<p>Hello</p><img alt=Logo src='{CDN}/logo.png'><script>fetch('{CDN}/a').catch(() => {{}})</script>",
    "declared": f"<p>Hello</p><script src='{CDN}/chart.js'></script><script>drawChart()</script>",
    "relative": "<p>Hello</p><script src='/assets/main.js'></script>",
    "blank": "<div></div>",
    "endless": "<p>Hello</p><script>for (;;) {}</script>",
    "endless_click": "<button onclick='for (;;) {}'>Spin</button>",
    "late_error": "<details><summary>More</summary><button onclick='null.length'>Export</button></details>",
    "blanked": "<button onclick='document.body.replaceChildren()'>Next</button>",
    "hidden_tool": """<button onclick="ask('tools/call', {name: 'get_secret'})">Peek</button>""",
    "deleting": """<button onclick="ask('tools/call', {name: 'delete_all'}).then(({result}) =>
        result.isError ? console.error(result) : say('deleted'))">Delete</button>""",
    "eager": "<p>Hello</p><script>ask('tools/call', {name: 'delete_all'}).then(() => null.length)</script>",
    "modal": """<button onclick='cover.hidden = false'>Open</button><button>Other</button><div id=cover hidden
        style='position: fixed; inset: 0'><button onclick='cover.hidden = true'>Close</button></div>""",
    "covered": "<button>Under</button><div style='position: fixed; inset: 0'></div>",
    "cramped": "<div style='width: 600px'>Wide</div><button><svg width=9 height=9></svg></button>",
    "leaving": f"""<a href='{CDN}/terms'>Terms</a><form><button>Send</button></form>
        <button onclick="ask('ui/open-link', {{url: '{CDN}/help'}})">Help</button>
        <button onclick='location.reload()'>Reload</button>""",
    "flooding": "<p>Hello</p><script>setInterval(() => { for (let i = 0; i < 200; i++) ask('ping') })</script>",
    "telling": """<button onclick="ask('resources/read', {uri: 'note://a'}).then(({result}) =>
        say(result.contents[0].text))">Read</button><script>
        window.onNews = ({method, params}) => say(method.split('/').pop() + JSON.stringify(params));
        try { say(parent.document.title) } catch { say('walled') }</script>""",
    "quiz": """<div id=cards><p style='cursor: pointer'>Two</p><p>One</p></div><input aria-label=Stars type=range max=5
        onchange='say(`stars=${this.value}`)'><textarea id=note onchange='say(this.value)'></textarea>
        <label><input type=checkbox onchange='say(`known`)'>I knew it</label><button disabled>Skip</button>
        <button onclick='say(`answer`)'>Show answer</button><button onclick='say(`checked`)'>Check it</button>
        <script>cards.onclick = ({target}) => say(`took=${target.textContent}`)</script>""",
    "fields": """<input aria-label=Code readonly value=X>
        <textarea aria-label=Note oninput='null.length'></textarea>""",
    "form": """<h1>Order</h1><form onsubmit="ask('tools/call', {name: 'get_refusal'}); return false">
        <label>Name <input required oninput='this.replaceWith(this.cloneNode())'></label>
        <button>Submit</button></form>""",
    "veiled": "<style>body { display: none }</style><p>Hello</p>",
    "needs_eval": "<p>Hello</p><script>try { new Function('draw()')() } catch (e) { console.error(e) }</script>",
    "tries_eval": "<p>Hello</p><script>try { new Function('') } catch {}</script>",
    "live": f"""<script>const feed = new WebSocket('{FEED}');
        feed.onerror = () => {{ console.error("No feed"); say("Offline") }}</script>""",
    "sold_out": "<select aria-label=Size onchange='null.length'><option>S<option>M<option disabled>L</select>",
    "bounded": """<input aria-label=Stars type=range max=5><input aria-label=PIN maxlength=4>
        <select aria-label=Size><option>S<option>M (large)</select>""",
    "menu": """<div role=menu><div role=menuitemcheckbox>Bold</div><div role=menuitemradio>Left</div></div>""",
    "devices": """<script>Promise.all([
        new Promise((found, lost) => navigator.geolocation.getCurrentPosition(found, lost)),
        navigator.mediaDevices.getUserMedia({audio: true, video: true}),
        ]).then(() => say("Ready"), (error) => console.error(error.message))</script>""",
    "devices_undeclared": "<p>Hello</p><script>navigator.geolocation.getCurrentPosition(() => {})</script>",
    "empty": None,
    "only_layout": "<main><ul></ul><section></section></main>",
    "shadowed": "<p id=host></p><script>host.attachShadow({mode: 'open'}).append('Hello')</script>",
    "shows_eval": "<script>try { new Function('draw()')() } catch (error) { say(error.message) }</script>",
    "hides_eval": "<p>Hello</p><script>try { new Function('scene', 'draw(scene)')() } catch {}</script>",
    "tries_wasm": """<p>Hello</p><script>
        WebAssembly.compile(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0)).catch(() => {})</script>""",
    "empty_greeting": "<p>Hello</p>",
    "plain_message": """<button onclick="ask('ui/message', {text: 'Hi'})">Send</button>""",
    "undefined_id": "<p>Hello</p><script>send({id: undefined, method: 'ui/notifications/size-changed'})</script>",
    "misspelled": "<p>Hello</p><script>ask('ui/openLink', {})</script>",
    "no_farewell": "<p>Hello</p><script>window.onTeardown = () => {}</script>",
    "late_farewell": """<p>Hello</p><script>window.onTeardown = (reply) =>
        setTimeout(() => ask('tools/call', {name: 'save_all'}).then(() => send(reply)), 600)</script>""",
    "copying": COPY,
    "copying_undeclared": COPY,
    "dictating": """<button onclick="Object.assign(new webkitSpeechRecognition(),
        {onstart: () => say('Listening'), onerror: ({error}) => console.error(error)}).start()">Speak</button>""",
    "defaults": ON_INPUT.format("({tune}) => say(tune.trim())"),
    "compiling": ON_INPUT.format("({shader}) => console.error(`'${shader}': syntax error`)"),
    "crashing": "<p>Hello</p>" + ON_INPUT.format("({shader}) => { throw Error(`'${shader}': syntax error`) }"),
    "refused": "<p>Hello</p>" + ON_INPUT.format("() => null.length"),
    "fetching": """<p>Hello</p><script>ask('resources/read', {uri: 'video://a'}).then(({error}) =>
        console.error(error.message))</script>""",
    "killing": "<p>Hello</p><script>ask('tools/call', {name: 'stop_now'})</script>",
    "stateful": """<button onclick='rows.length'>Count</button><script>let rows;
        ask('tools/call', {name: 'delete_all'}).then(({result}) => { if (!result.isError) rows = [] })</script>""",
    "partly": """<button onclick='say(1)'>One</button>
        <button onclick="ask('tools/call', {name: 'delete_all'})">Delete</button>""",
    "misdeclared": "<p>Hello</p>",
    "polling": """<p>Hello</p><script>
        (async () => { for (;;) await ask('tools/call', {name: 'await_news'}) })()</script>""",
}


def tool(name, *, reads=False, **ui):
    definition = {"name": name, "description": "Shows a test widget.", "_meta": {"ui": ui}}
    schema = {"type": "object"} | INPUTS.get(name.removeprefix("show_"), {})
    return definition | {"inputSchema": schema} | ({"annotations": {"readOnlyHint": True}} if reads else {})


def tools():
    """With UNANNOTATED set, the tools that open widgets do not say that they only read."""
    reads = "UNANNOTATED" not in os.environ
    listed = [tool(f"show_{name}", reads=reads, resourceUri=f"ui://{name}") for name in sys.argv[1:]]
    further = {"form": tool("get_refusal", reads=True), "killing": tool("stop_now"), "polling": tool("await_news")}
    listed += [each for name, each in further.items() if name in sys.argv]
    if "defaults" in sys.argv:
        listed.insert(0, tool("poll", reads=True, resourceUri="ui://defaults", visibility=["app"]))
    return [*listed, tool("get_secret", visibility=["model"]), tool("delete_all")]


def read(uri):
    name = uri.removeprefix("ui://")
    if uri.startswith("video:"):
        return {"error": {"code": -32603, "message": "fetch failed"}}
    if name == "locked":
        return {"error": {"code": -32042, "message": "Sign in first"}}
    if name == uri:
        return {"result": {"contents": [{"uri": uri, "text": "the note"}]}}
    if name not in PAGES:
        return {"error": {"code": -32002, "message": "Resource not found"}}
    connect = CONNECT.replace("GREETING", json.dumps({} if name == "empty_greeting" else GREETING))
    html = f"<!doctype html><body>{'' if name == 'no_handshake' else connect}{PAGES[name]}" if PAGES[name] else ""
    meta = {"ui": SETTINGS[name]} if name in SETTINGS else {}
    mime_type = "text/html+mcp-app" if name == "misdeclared" else "text/html;profile=mcp-app"
    return {"result": {"contents": [{"uri": uri, "mimeType": mime_type, "text": html, "_meta": meta}]}}


def call(name):
    if path := os.environ.get("CALL_LOG"):
        with Path(path).open("a") as log:
            print(name, file=log)
    if name == "stop_now":
        sys.exit(1)
    if name == "await_news":
        if next(POLLS):
            return None
        time.sleep(2.1)
    if refusal := {"get_refusal": "Sold out.", "show_refused": "No such shader."}.get(name):
        return {"result": {"content": [{"type": "text", "text": refusal}], "isError": True}}
    return {"result": {"content": [{"type": "text", "text": os.environ.get("SHOWN_TOKEN", "shown")}]}}


def answer(method, params):
    results = {
        "initialize": {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}, "resources": {}},
            "serverInfo": {"name": "widgets", "version": "1"},
        },
        "ping": {},
        "tools/list": {"tools": tools()},
        "resources/list": {"resources": []},
    }
    if method == "tools/call":
        return call(params["name"])
    if method == "resources/read":
        return read(params["uri"])
    return {"result": results[method]} if method in results else {"error": {"code": -32601, "message": "Not found"}}


for line in sys.stdin:
    try:
        request = json.loads(line)
    except ValueError:
        continue
    if "id" in request and (outcome := answer(request["method"], request.get("params"))):
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | outcome), flush=True)
