"""Widgets: what came of reading an MCP Apps resource, showing it in a browser and operating it."""

from ghostlab_formats.checks.findings import Kind

RESOURCE_UNFETCHABLE = Kind(
    "resource_unfetchable",
    "error",
    1,
    "A tool's widget cannot be read with resources/read.",
    "Serve the widget at the URI that the tool names.",
)
RESOURCE_EMPTY = Kind(
    "resource_empty",
    "error",
    1,
    "A widget's resource holds no HTML.",
    "Return the page as `text`, or as base64 in `blob`. Check that the build ran before the server was packed.",
)
RESOURCE_NOT_MCP_APP = Kind(
    "resource_not_mcp_app",
    "warning",
    2,
    "A widget's MIME type is not exactly `text/html;profile=mcp-app`, or its URI does not start with `ui://`.",
    "Use that MIME type and scheme. Hosts do not show other resources as apps.",
)
INVALID_CSP_DOMAIN = Kind(
    "invalid_csp_domain",
    "warning",
    2,
    "Something in `_meta.ui.csp` is not a list of origins, so hosts leave it out.",
    'List origins, such as "connectDomains": ["https://api.example.com"].',
)
INVALID_UI_META = Kind(
    "invalid_ui_meta",
    "warning",
    2,
    "A setting in `_meta.ui` has the wrong name, type or place, so hosts may not honour it.",
    "A tool has `resourceUri` and `visibility`. Its resource has `csp`, `domain`, `prefersBorder` and `permissions`, "
    'such as {"clipboardWrite": {}}.',
)
CSP_BLOCKS_REMOTE_MEDIA = Kind(
    "csp_blocks_remote_media",
    "warning",
    2,
    "A tool takes a URL, and its widget's CSP allows no domain.",
    "If the widget loads that URL, list its origin in _meta.ui.csp.resourceDomains or connectDomains.",
)
WIDGET_NO_HANDSHAKE = Kind(
    "widget_no_handshake",
    "error",
    1,
    "The widget did not send `ui/initialize` and then `ui/notifications/initialized`.",
    "Connect to the host when the page loads. Until then the widget gets neither the tool's input nor its result.",
)
WIDGET_BLANK = Kind(
    "widget_blank",
    "error",
    1,
    "The widget shows nothing, at first or after a control was used.",
    "Render on ui/notifications/tool-result, and show a message when there is no data.",
)
WIDGET_CONSOLE_ERROR = Kind(
    "widget_console_error",
    "error",
    1,
    "The widget threw an exception or logged an error.",
    "Fix the script. Bundle all that it needs into the one page: a relative URL leads nowhere in a host.",
)
WIDGET_CSP_VIOLATION = Kind(
    "widget_csp_violation",
    "error",
    1,
    "The widget tried to load something that its own CSP does not allow, or shows the CSP's refusal of `eval`.",
    "List the origin in the resource's _meta.ui.csp, or bundle the file, or get the data with a tool call. "
    "No setting allows eval.",
)
WIDGET_USES_EVAL = Kind(
    "widget_uses_eval",
    "warning",
    2,
    "The widget tried to run code with `eval`, `new Function` or WebAssembly, which the specification's CSP forbids.",
    "Compile the code when you build the widget. If a library does it, check that it works without.",
)
WIDGET_INVALID_MESSAGE = Kind(
    "widget_invalid_message",
    "error",
    1,
    "The widget sent a request that hosts refuse for its shape, or a message that is not valid JSON-RPC.",
    "Send the fields that the message names, or use the App class of @modelcontextprotocol/ext-apps.",
)
WIDGET_MESSAGE_IGNORED = Kind(
    "widget_message_ignored",
    "warning",
    2,
    "The widget used a method that the host does not offer, or sent a notification of the wrong shape.",
    "Check the method's name and fields. Use an optional feature only if hostCapabilities lists it.",
)
WIDGET_TEARDOWN_FAILED = Kind(
    "widget_teardown_failed",
    "warning",
    3,
    "The widget answered `ui/resource-teardown` with an error, or not at all.",
    "Answer with an empty result once the widget's state is saved. Hosts wait for it.",
)
WIDGET_HANGS = Kind(
    "widget_hangs",
    "error",
    1,
    "The widget's page froze or crashed, or flooded the host with messages.",
    "Look for a loop that never ends or that allocates without bound.",
)
WIDGET_CALL_FAILED = Kind(
    "widget_call_failed",
    "error",
    1,
    "The widget called a tool that does not exist or is hidden from apps, or its call got no answer.",
    'Call only this server\'s tools, and keep "app" in their _meta.ui.visibility.',
)
WIDGET_OVERFLOW = Kind(
    "widget_overflow",
    "warning",
    3,
    "The widget is wider than its frame, on a desktop or on a phone.",
    "Replace fixed widths with max-width, and let wide tables scroll inside their own box.",
)
WIDGET_UNLABELLED_CONTROL = Kind(
    "widget_unlabelled_control",
    "warning",
    3,
    "A control has no accessible name.",
    "Give it a <label>, text or aria-label. Screen readers and agents cannot tell what it does.",
)
