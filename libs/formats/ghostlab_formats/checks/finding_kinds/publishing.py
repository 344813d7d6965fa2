"""Publishing: `server.json`, bundles, and the directories that `check --for` names."""

from ghostlab_formats.checks.findings import Kind

INVALID_SERVER_JSON = Kind(
    "invalid_server_json",
    "error",
    1,
    "`server.json` breaks a rule of the MCP registry. A key that the registry would drop is a warning.",
    "Correct that key. The registry refuses the file as it is.",
)
INVALID_MANIFEST = Kind(
    "invalid_manifest",
    "error",
    1,
    "A bundle's `manifest.json` breaks the format, or names a file or a setting that does not exist.",
    "Correct that key of manifest.json, and pack the bundle again.",
)
OWNERSHIP_NOT_SHOWN = Kind(
    "ownership_not_shown",
    "error",
    1,
    "The npm or PyPI package beside `server.json`, or its image, does not name the server. The registry refuses that.",
    "Name the server in the package, and publish a new version of that package.",
)
VERSION_DIFFERS = Kind(
    "version_differs",
    "warning",
    3,
    "The file gives another version or hash than the package beside it has, or than the server reports.",
    "Set all of them in one step of your release.",
)
LISTED_TOOL_MISSING = Kind(
    "listed_tool_missing",
    "error",
    1,
    "The file lists a tool that the server does not have. A warning where a setting could switch the tool on.",
    "Take the tool out of `tools`, or give it the name that the server uses.",
)
TOOL_NOT_LISTED = Kind(
    "tool_not_listed",
    "warning",
    3,
    "The server has a tool that the file's `tools` leaves out, so users do not see it before they install.",
    "Add the tool to `tools`, or set `tools_generated` to true.",
)
SETTING_HAS_NO_DEFAULT = Kind(
    "setting_has_no_default",
    "info",
    4,
    "An optional setting of a bundle has no default. If users leave it out, the server gets `${user_config.KEY}`.",
    "Give it a `default`, even an empty one.",
)
BUNDLE_NOT_PORTABLE = Kind(
    "bundle_not_portable",
    "warning",
    2,
    "A bundle holds links, paths with backslashes or a program that is not marked executable.",
    "Pack it with `mcpb pack` on macOS or Linux.",
)
MISSING_TOOL_TITLE = Kind(
    "missing_tool_title",
    "error",
    2,
    "With `--for`: a tool has no title. One that is only outside `annotations` is a warning.",
    "Set `annotations.title` to a name for people.",
)
MISSING_TOOL_HINT = Kind(
    "missing_tool_hint",
    "error",
    2,
    "With `--for`: a tool lacks a hint about its effects that the directory asks for.",
    "Set `readOnlyHint`, `destructiveHint` and `openWorldHint` to true or false on every tool.",
)
MIXED_HTTP_METHODS = Kind(
    "mixed_http_methods",
    "error",
    2,
    "With `--for`: one tool takes both safe and unsafe HTTP methods.",
    "Split it into a tool that reads and tools that write.",
)
UNNAMED_API = Kind(
    "unnamed_api",
    "warning",
    3,
    "With `--for`: a tool takes free-form paths or queries, and its description seems to name no API.",
    "Name the API in the description, or link to its documentation.",
)
NEEDS_FIXED_KEY = Kind(
    "needs_fixed_key",
    "info",
    4,
    "The server needs a credential, and offers no OAuth. That is sound, but an error with `--for claude-directory`.",
    "For hosts in which users cannot paste a key, offer OAuth with self-registration.",
)
DIRECTORY_SERVER_RULE = Kind(
    "directory_server_rule",
    "error",
    2,
    "With `--for`: the server's address, a widget or the bundle breaks a rule of the directory.",
    "Change it as the rule says.",
)
