# What each host does with a definition that it cannot take. A spec's `host_limits` has the same shape.
# basis: documented (the vendor's documentation or source), quoted (the same, at second hand), reported (by users).
claude:
  title: Claude
  report: warning
  as_of: 2026-12-25
  prefix: mcp__{server}__
  rules:
    name_pattern:
      reaction: refuses
      pattern: "[a-zA-Z0-9_-]+"
      basis: quoted
      source: https://platform.claude.com/docs/en/agents-and-tools/tool-use/define-tools
    name_length: {reaction: refuses, limit: 64, basis: reported, source: "https://github.com/awslabs/mcp/issues/1283"}
    root_combinator: {reaction: refuses, basis: reported, source: "https://github.com/makenotion/notion-mcp-server/issues/340"}
    property_key:
      reaction: refuses
      pattern: "[a-zA-Z0-9_.-]{1,64}"
      basis: reported
      source: https://github.com/twilio-labs/mcp/issues/56
    invalid_schema: {reaction: drops, basis: quoted, source: "https://code.claude.com/docs/en/mcp"}
    description_length:
      reaction: rewrites
      limit: 2048
      basis: reported
      source: https://github.com/anthropics/claude-code/issues/41593
openai:
  title: OpenAI
  report: warning
  as_of: 2026-12-25
  rules:
    name_pattern:
      reaction: refuses
      pattern: "[a-zA-Z0-9_-]+"
      basis: documented
      source: &openai https://github.com/openai/openai-python/blob/main/src/openai/types/shared/function_definition.py
    name_length: {reaction: refuses, limit: 64, basis: documented, source: *openai}
    tool_count: {reaction: refuses, limit: 128, basis: reported, source: "https://github.com/anomalyco/opencode/issues/1814"}
    root_combinator: {reaction: refuses, basis: reported, source: "https://github.com/makenotion/notion-mcp-server/issues/340"}
gemini:
  title: Gemini
  report: warning
  as_of: 2026-12-25
  rules:
    name_pattern:
      reaction: refuses
      pattern: "[a-zA-Z_][a-zA-Z0-9_.:-]*"
      basis: documented
      source: &gemini https://github.com/googleapis/googleapis/blob/master/google/cloud/aiplatform/v1/tool.proto
    name_length: {reaction: refuses, limit: 64, basis: documented, source: *gemini}
    tool_count: {reaction: refuses, limit: 512, basis: reported, source: "https://github.com/google-gemini/gemini-cli/issues/19083"}
    reference: {reaction: refuses, basis: reported, source: "https://github.com/google-gemini/gemini-cli/issues/13326"}
vscode:
  title: VS Code
  report: warning
  as_of: 2026-12-25
  # VS Code shortens the server's name in its prefix, so only the part that it always adds is counted.
  prefix: mcp_
  rules:
    name_length: {reaction: refuses, limit: 64, basis: reported, source: "https://github.com/microsoft/vscode/issues/243602"}
    tool_count: {reaction: refuses, limit: 128, basis: quoted, source: "https://code.visualstudio.com/docs/copilot/agents/agent-tools"}
    array_without_items:
      reaction: refuses
      basis: documented
      source: &vscode https://github.com/microsoft/vscode-copilot-chat/blob/main/src/extension/tools/common/toolSchemaNormalizer.ts
    invalid_schema: {reaction: refuses, basis: documented, source: *vscode}
    root_combinator: {reaction: rewrites, basis: documented, source: *vscode}
    root_conditional: {reaction: rewrites, basis: documented, source: *vscode}
    undefined_required: {reaction: rewrites, basis: documented, source: *vscode}
    pattern_properties: {reaction: rewrites, basis: documented, source: *vscode}  # For GPT-4 models only.
cursor:
  title: Cursor
  report: warning
  as_of: 2026-12-25
  prefix: "{server}"
  rules:
    name_length:
      reaction: drops
      limit: 60
      basis: reported
      source: https://github.com/ChromeDevTools/chrome-devtools-mcp/issues/1169
    tool_count: {reaction: rewrites, limit: 80, basis: reported, source: "https://github.com/Snowflake-Labs/mcp/issues/77"}
# Only clients that still send Gemini's older `parameters` field meet these.
gemini-classic:
  title: Gemini (classic schemas)
  report: info
  as_of: 2026-12-25
  rules:
    type_list: {reaction: refuses, basis: reported, source: "https://github.com/nanbingxyz/5ire/issues/218"}
    non_string_enum: {reaction: refuses, basis: reported, source: "https://github.com/microsoft/azure-devops-mcp/issues/139"}
    undefined_required: {reaction: refuses, basis: reported, source: "https://github.com/microsoft/vscode-copilot-release/issues/9234"}
    reference: {reaction: refuses, basis: reported, source: "https://github.com/anomalyco/opencode/issues/12295"}
    conditional: {reaction: refuses, basis: documented, source: *gemini}
    pattern_properties: {reaction: refuses, basis: documented, source: *gemini}
# Strict modes are chosen by the application, and few MCP servers fit them.
claude-strict:
  title: Claude (strict tools)
  report: "off"
  as_of: 2026-12-25
  rules:
    open_object:
      reaction: refuses
      basis: documented
      source: &claude-strict https://platform.claude.com/docs/en/build-with-claude/structured-outputs/schema-rules
    recursion: {reaction: refuses, basis: documented, source: *claude-strict}
    one_of: {reaction: refuses, basis: documented, source: *claude-strict}
    min_items: {reaction: refuses, limit: 1, basis: documented, source: *claude-strict}
openai-strict:
  title: OpenAI (strict tools)
  report: "off"
  as_of: 2026-12-25
  rules:
    open_object:
      reaction: refuses
      basis: quoted
      source: &openai-strict https://developers.openai.com/api/docs/guides/structured-outputs
    optional_property: {reaction: refuses, basis: quoted, source: *openai-strict}
    property_count: {reaction: refuses, limit: 5000, basis: quoted, source: *openai-strict}
    schema_depth: {reaction: refuses, limit: 10, basis: quoted, source: *openai-strict}
    enum_values: {reaction: refuses, limit: 1000, basis: quoted, source: *openai-strict}
