"""What went wrong in a widget, told apart from what the lab made go wrong."""

from urllib.parse import urlsplit

from ghostlab_formats.finding_kinds.widgets import (
    WIDGET_BLANK,
    WIDGET_CONSOLE_ERROR,
    WIDGET_CSP_VIOLATION,
    WIDGET_NO_HANDSHAKE,
)
from ghostlab_formats.findings import Finding, Kind
from ghostlab_formats.wording import some
from ghostlab_mcp.exchange import excerpt

_MOST_OF_A_KIND = 10
_LONGEST_ERROR = 400
_CSP_KEY = {"connect-src": "connectDomains", "frame-src": "frameDomains", "base-uri": "baseUriDomains"}


class Symptoms:
    def __init__(self, uri: str) -> None:
        self.step = ""
        """What is being done to the widget. It is empty while the widget loads."""
        self.unreachable: list[str] = []
        """URLs that the widget's CSP allows and the lab's network does not reach."""
        self.was_excused = False
        """Whether an error was ignored because it followed a call that the lab withheld."""
        self.blocked: list[str] = []
        self._place = f"resource:{uri}"
        self._findings: dict[tuple[str, str], Finding] = {}

    @property
    def findings(self) -> list[Finding]:
        return list(self._findings.values())

    @property
    def follow_from_no_network(self) -> list[Finding]:
        """The findings that may be the lab's doing."""
        return self.of(WIDGET_CONSOLE_ERROR, WIDGET_BLANK, WIDGET_NO_HANDSHAKE) if self.unreachable else []

    @property
    def network_advice(self) -> str:
        hosts = some(urlsplit(url).netloc for url in self.unreachable)
        fix = "Name it in the spec's sandbox.allowed_hosts, or in --allow-host of apps-render."
        return hosts and f"The widget's sandbox does not reach {hosts}. {fix}"

    def of(self, *kinds: Kind) -> list[Finding]:
        return [finding for finding in self._findings.values() if finding.kind in {kind.name for kind in kinds}]

    def note(self, kind: Kind, message: str, subject: str = "") -> None:
        """`subject` tells faults of one kind apart."""
        if len(self.of(kind)) < _MOST_OF_A_KIND:
            text = f"After {self.step}: {message}" if self.step and kind.severity == "error" else message
            details = {"referenced": subject} if subject else {}
            self._findings.setdefault((kind.name, subject), kind.at(self._place, text, **details))

    def note_error(self, text: str) -> None:
        text = excerpt(text.strip(), _LONGEST_ERROR)
        self.note(WIDGET_CONSOLE_ERROR, text, text.partition("\n")[0])

    def note_violation(self, directive: str, url: str) -> None:
        # Libraries try eval to learn whether they may use it. Where one relies on it, an exception follows.
        if url == "eval":
            return
        url = excerpt(url)
        if url not in self.blocked and len(self.blocked) < _MOST_OF_A_KIND:
            self.blocked.append(url)
        advice = f" It belongs in {_CSP_KEY.get(directive, 'resourceDomains')}." if "://" in url else ""
        self.note(WIDGET_CSP_VIOLATION, f"The CSP ({excerpt(directive)}) blocked {url}.{advice}", url)

    def note_unreachable(self, url: str) -> None:
        if len(self.unreachable) < _MOST_OF_A_KIND:
            self.unreachable.append(url)
