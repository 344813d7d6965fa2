// Gives each message of the JSON list on stdin to the official AppBridge, and prints what came of each.
import { readFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const { AppBridge, PostMessageTransport } = await import(pathToFileURL(process.argv[2]));
const HANDLERS = `message openlink downloadfile updatemodelcontext calltool readresource listresources
  listresourcetemplates listprompts sizechange initialized requestteardown loggingmessage`.split(/\s+/);
const EMPTY = { content: [], contents: [], resources: [], resourceTemplates: [], prompts: [] };
console.debug = console.warn = console.error = () => {};

async function outcome(data) {
  let result = "dropped";
  let deliver;
  globalThis.window = { addEventListener: (_, listener) => (deliver = listener) };
  const widget = { postMessage: (reply) => (result = reply.error ? "refused" : "answered") };
  const bridge = new AppBridge(null, { name: "host", version: "1" }, {});
  for (const name of HANDLERS) {
    bridge[`on${name}`] = async () => {
      result = "taken";
      return name.match(/^(call|read|list)/) ? EMPTY : {};
    };
  }
  await bridge.connect(new PostMessageTransport(widget, widget));
  deliver({ source: widget, data });
  await setImmediate();
  return result;
}

const outcomes = [];
for (const message of JSON.parse(readFileSync(0, "utf8"))) outcomes.push(await outcome(message));
console.log(JSON.stringify(outcomes));
