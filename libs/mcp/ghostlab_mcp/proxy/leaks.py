"""Watches all that a server sends towards an agent for the secrets that the server was given."""

from ghostlab_formats.checks.finding_kinds.safety import SECRET_LEAKED
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import JsonObject
from ghostlab_formats.security.given_secrets import GivenSecrets
from ghostlab_formats.security.secrets import map_strings
from ghostlab_mcp.exchange import place_of


class LeakWatch:
    def __init__(self, secrets: GivenSecrets | None) -> None:
        self._secrets = secrets
        self._found: dict[tuple[str, str], Finding] = {}

    @property
    def findings(self) -> list[Finding]:
        return list(self._found.values())

    def screen(self, request: JsonObject, reply: JsonObject) -> JsonObject:
        """The reply, without those spellings of a leaked secret that the run's files would not be scrubbed of."""
        if self._secrets is None or not (names := self._secrets.leaked_by(request, reply)):
            return reply
        place = place_of(request)
        for name in names:
            self._found[place, name] = SECRET_LEAKED.at(place, f"The reply holds the value of {name}.", referenced=name)
        screened: JsonObject = map_strings(reply, self._secrets.without_encoded)
        return screened
