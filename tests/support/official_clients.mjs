// Reads cases on stdin, and writes for each what the two official TypeScript clients say against it.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(new URL("../../.tools/node/", import.meta.url));
const first = require("@modelcontextprotocol/sdk/client/index.js");
const second = require("@modelcontextprotocol/client");
const INFO = { name: "test", version: "1" };
const ASK = {
  "tools/list": async (client) => (await client.listTools()).tools[0].name,
  "resources/list": (client) => client.listResources(),
  "resources/templates/list": (client) => client.listResourceTemplates(),
  "prompts/list": (client) => client.listPrompts(),
  "tools/call": (client) => client.callTool({ name: "a", arguments: {} }),
  "prompts/get": (client) => client.getPrompt({ name: "a" }),
  "resources/read": (client) => client.readResource({ uri: "file:///a" }),
};

function answering(results) {
  const transport = {
    async start() {},
    async close() {},
    async send({ id, method }) {
      const outcome = method in results ? { result: results[method] } : { error: { code: -32601, message: "No" } };
      if (id !== undefined) queueMicrotask(() => transport.onmessage({ jsonrpc: "2.0", id, ...outcome }));
    },
  };
  return transport;
}

async function objection(client, transport, method) {
  try {
    // A client that cannot read a reply at all says so only here, and leaves the request waiting.
    const unreadable = new Promise((_, reject) => (client.onerror = reject));
    await Promise.race([client.connect(transport).then(() => ASK[method]?.(client)), unreadable]);
    return "";
  } catch (error) {
    return String(error);
  } finally {
    await client.close();
  }
}

console.warn = () => {};
const objections = [];
for (const { method, results } of JSON.parse(readFileSync(0, "utf8"))) {
  const said = {};
  if ("initialize" in results) said["TypeScript 1"] = await objection(new first.Client(INFO), answering(results), method);
  const client = new second.Client(INFO, { versionNegotiation: { mode: "auto", probe: { timeoutMs: 200 } } });
  said["TypeScript 2"] = await objection(client, answering(results), method);
  objections.push(said);
}
process.stdout.write(JSON.stringify(objections), () => process.exit());
