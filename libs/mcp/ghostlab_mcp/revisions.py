"""The revisions of the protocol, and what the lab says of itself in each."""

from dataclasses import dataclass, field
from typing import Any

from ghostlab_formats.document import JsonObject

HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_REVISION = "2026-07-28"
REVISION_WITH_BATCHES = "2025-03-26"

PARSE_ERROR = -32700
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
HEADER_MISMATCH = -32020
CLIENT_CAPABILITY_MISSING = -32021
UNSUPPORTED_REVISION = -32022
URL_ELICITATION_REQUIRED = -32042

META = "io.modelcontextprotocol/"
CAPABILITIES_KEY = f"{META}clientCapabilities"
TASKS = f"{META}tasks"
ELICITATION = "elicitation/create"
UNKNOWN_NAME = "ghostlab_no_such_name"
WIDGET_MIME_TYPE = "text/html;profile=mcp-app"
CLIENT_INFO = {"name": "ghostlab", "version": "1"}
CLIENT_CAPABILITIES: JsonObject = {
    "roots": {},
    "sampling": {},
    "elicitation": {},
    "extensions": {f"{META}ui": {"mimeTypes": [WIDGET_MIME_TYPE]}},
}
STATELESS_ENVELOPE: JsonObject = {
    f"{META}protocolVersion": STATELESS_REVISION,
    f"{META}clientInfo": CLIENT_INFO,
    CAPABILITIES_KEY: CLIENT_CAPABILITIES | {"extensions": CLIENT_CAPABILITIES["extensions"] | {TASKS: {}}},
}

# The lab has no person to ask, no folder to share and no model to lend, and says so in protocol.
DEFAULT_ANSWERS: dict[str, JsonObject] = {
    "roots/list": {"roots": []},
    ELICITATION: {"action": "decline"},
    "sampling/createMessage": {
        "role": "assistant",
        "model": "none",
        "content": {"type": "text", "text": "No model is available in this test."},
        "stopReason": "endTurn",
    },
}


@dataclass(frozen=True)
class ServerInfo:
    """What a server said of itself when it was greeted."""

    revision: str = ""
    info: JsonObject = field(default_factory=dict)
    capabilities: JsonObject = field(default_factory=dict)
    instructions: str = ""
    refused_the_handshake: bool = False

    @property
    def is_stateless(self) -> bool:
        return self.revision == STATELESS_REVISION

    @property
    def ping_method(self) -> str:
        """The cheapest request that this server must answer."""
        return "server/discover" if self.is_stateless else "ping"

    @property
    def first_list(self) -> str:
        """A request that changes nothing and does real work. Servers may be more lenient with a ping."""
        kinds = ("tools", "resources", "prompts")
        return next((f"{kind}/list" for kind in kinds if self.declares(kind)), self.ping_method)

    def declares(self, capability: str) -> bool:
        return self.capabilities.get(capability) not in (None, False)


def request_message(request_id: int | str, method: str, params: Any = None) -> JsonObject:
    return {"jsonrpc": "2.0", "id": request_id} | notification(method, params)


def notification(method: str, params: Any = None) -> JsonObject:
    return {"jsonrpc": "2.0", "method": method} | ({} if params is None else {"params": params})


def rpc_error(code: int, message: str) -> JsonObject:
    """The part of a reply that `reply_to` completes."""
    return {"error": {"code": code, "message": message}}


def reply_to(request: JsonObject, outcome: JsonObject) -> JsonObject:
    return {"jsonrpc": "2.0", "id": request.get("id")} | outcome
