"""Small widgets, most of them broken in one way: `widgets.py NAME...` has the tool `show_NAME` for each."""

import json
import os
import sys

CONNECT = """<script>
const send = (message) => parent.postMessage({jsonrpc: "2.0", ...message}, "*");
const waiting = [];
const ask = (method, params) => new Promise((done) => send({id: waiting.push(done) - 1, method, params}));
const say = (text) => document.body.append(text + " ");
addEventListener("message", ({data}) => data.method ? window.onNews?.(data) : waiting[data.id](data));
ask("ui/initialize", {}).then(() => send({method: "ui/notifications/initialized"}));
</script>"""
CDN = os.environ.get("CDN", "https://cdn.invalid")
FEED = "wss://feed.invalid"
SETTINGS = {
    "declared": {"csp": {"resourceDomains": [CDN]}},
    "live": {"csp": {"connectDomains": [FEED]}},
    "devices": {"permissions": {"camera": {}, "microphone": {}, "geolocation": {}}},
}

PAGES = {
    "sound": "<button onclick='this.textContent = `Count ${++this.value}`' value=0>Count 0</button>",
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
}


def tool(name, **ui):
    return {"name": name, "description": "Shows a test widget.", "inputSchema": {"type": "object"}, "_meta": {"ui": ui}}


def read(uri):
    name = uri.removeprefix("ui://")
    if name == uri:
        return {"result": {"contents": [{"uri": uri, "text": "the note"}]}}
    if name not in PAGES:
        return {"error": {"code": -32002, "message": "Resource not found"}}
    html = f"<!doctype html><body>{'' if name == 'no_handshake' else CONNECT}{PAGES[name]}" if PAGES[name] else ""
    meta = {"ui": SETTINGS[name]} if name in SETTINGS else {}
    return {
        "result": {"contents": [{"uri": uri, "mimeType": "text/html;profile=mcp-app", "text": html, "_meta": meta}]}
    }


def answer(method, params):
    shown = [tool(f"show_{name}", resourceUri=f"ui://{name}") for name in sys.argv[1:]]
    results = {
        "initialize": {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}, "resources": {}},
            "serverInfo": {"name": "widgets", "version": "1"},
        },
        "ping": {},
        "tools/list": {"tools": [*shown, tool("get_secret", visibility=["model"]), tool("delete_all")]},
        "resources/list": {"resources": []},
        "tools/call": {"content": [{"type": "text", "text": os.environ.get("SHOWN_TOKEN", "shown")}]},
    }
    if "form" in sys.argv:
        results["tools/list"]["tools"].append(tool("get_refusal") | {"annotations": {"readOnlyHint": True}})
    if method == "tools/call" and params["name"] == "get_refusal":
        return {"result": {"content": [{"type": "text", "text": "Sold out."}], "isError": True}}
    if method == "resources/read":
        return read(params["uri"])
    return {"result": results[method]} if method in results else {"error": {"code": -32601, "message": "Not found"}}


for request in map(json.loads, sys.stdin):
    if "id" in request:
        reply = {"jsonrpc": "2.0", "id": request["id"]} | answer(request["method"], request.get("params"))
        print(json.dumps(reply), flush=True)
