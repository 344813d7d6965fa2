// A sound server of both eras on the official TypeScript SDK: `sdk_atlas.mjs stdio|http`. Over HTTP it prints its port.
import { createServer } from "node:http";
import { createRequire } from "node:module";

const require = createRequire(new URL("../../.tools/node/", import.meta.url));
const { McpServer, acceptedContent, createMcpHandler, fromJsonSchema, inputRequired } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { localhostHostValidation, localhostOriginValidation, toNodeHandler } = require("@modelcontextprotocol/node");

const annotations = { readOnlyHint: true };
const text = (value) => ({ content: [{ type: "text", text: value }] });
const takes = (name, schema) => ({ type: "object", properties: { [name]: schema }, required: [name] });

function atlas() {
  const server = new McpServer({ name: "atlas", version: "1" });
  const inputSchema = fromJsonSchema(takes("region", { type: "string", description: "Any.", "x-mcp-header": "Region" }));
  server.registerTool("get_map", { description: "Draws a map of a region.", annotations, inputSchema }, async (_, context) => {
    const progressToken = context.mcpReq._meta?.progressToken;
    for (const progress of progressToken === undefined ? [] : [1, 2]) {
      await context.mcpReq.notify({ method: "notifications/progress", params: { progressToken, progress, total: 2 } });
    }
    return text("A map with two rivers");
  });
  server.registerTool("get_scale", { description: "Gives the scale that the user prefers.", annotations }, (context) => {
    const answer = acceptedContent(context.mcpReq.inputResponses, "unit");
    const requestedSchema = takes("unit", { type: "string", enum: ["km", "mi"] });
    const unit = inputRequired.elicit({ message: "In which unit?", requestedSchema });
    return answer ? text(`1 cm is 5 ${answer.unit}`) : inputRequired({ inputRequests: { unit } });
  });
  server.registerResource("legend", "atlas://legend", {}, (uri) => ({ contents: [{ uri: uri.href, text: "Blue is water" }] }));
  server.registerPrompt("plan_trip", {}, () => ({ messages: [{ role: "user", content: { type: "text", text: "Plan it." } }] }));
  return server;
}

if (process.argv[2] === "stdio") {
  serveStdio(atlas);
} else {
  const handle = toNodeHandler(createMcpHandler(atlas));
  const guards = [localhostHostValidation(), localhostOriginValidation()];
  const listener = createServer((request, response) => guards.every((allows) => allows(request, response)) && handle(request, response));
  listener.listen(0, "127.0.0.1", () => console.log(String(listener.address().port)));
}
