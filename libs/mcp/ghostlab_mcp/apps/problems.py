"""What went wrong in a widget, told apart from what the lab made go wrong."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from ghostlab_formats.checks.finding_kinds.widgets import (
    WIDGET_BLANK,
    WIDGET_CONSOLE_ERROR,
    WIDGET_CSP_VIOLATION,
    WIDGET_NO_HANDSHAKE,
    WIDGET_USES_EVAL,
)
from ghostlab_formats.checks.findings import Finding, Kind
from ghostlab_formats.reports.results import SkipReason
from ghostlab_formats.text.wording import some
from ghostlab_mcp.exchange import excerpt

_MOST_OF_A_KIND = 10
_LONGEST_ERROR = 400
_CSP_KEY = {"connect-src": "connectDomains", "frame-src": "frameDomains", "base-uri": "baseUriDomains"}
_COMPILED = {"eval": "a string as code", "wasm-eval": "WebAssembly"}
# Libraries compile next to nothing, such as `return this`, to learn whether they may compile.
_EVAL_PROBE = re.compile(r"(\(?(function )?anonymous\(\s*\) \{)?\s*((return )?(this|true|\d+);?)?\s*(\}\)?)?")
_EVAL_ERROR = re.compile(r"Content Security Policy directive.*unsafe-eval|unsafe-eval.*Content Security Policy", re.I)


class Obstacle(NamedTuple):
    """Something that the lab kept from a widget."""

    reason: SkipReason
    advice: str


class WidgetProblems:
    def __init__(self, uri: str, made_up: Mapping[str, str]) -> None:
        self.step = ""
        """What is being done to the widget. It is empty while the widget loads."""
        self.unreachable: list[str] = []
        """URLs that the widget's CSP allows and the lab's network does not reach."""
        self.blocked: list[str] = []
        self.obstacles: list[Obstacle] = []
        """From the first one on, the widget is in a state that no user would see, and no error counts."""
        self.lab_interfered = False
        self._made_up = made_up
        self._has_compiled = False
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

    @property
    def advice(self) -> str:
        """How to give the widget all that the lab kept from it."""
        return " ".join([*(obstacle.advice for obstacle in self.obstacles), self.network_advice]).strip()

    @property
    def why_unjudged(self) -> SkipReason | None:
        """A withheld call leaves a widget unjudged. What else it lacked does so only if it then broke."""
        if any(obstacle.reason == "needs_approval" for obstacle in self.obstacles):
            return "needs_approval"
        if self.lab_interfered:
            return self.obstacles[0].reason
        return "unavailable" if self.follow_from_no_network else None

    def of(self, *kinds: Kind) -> list[Finding]:
        return [finding for finding in self._findings.values() if finding.kind in {kind.name for kind in kinds}]

    def note(self, kind: Kind, message: str, subject: str = "") -> None:
        """`subject` tells faults of one kind apart."""
        if self.obstacles and kind.severity == "error":
            self.lab_interfered = True
        elif len(self.of(kind)) < _MOST_OF_A_KIND:
            text = f"After {self.step}: {message}" if self.step and kind.severity == "error" else message
            details = {"referenced": subject} if subject else {}
            self._findings.setdefault((kind.name, subject), kind.at(self._place, text, **details))

    def note_obstacle(self, obstacle: Obstacle) -> None:
        if obstacle not in self.obstacles:
            self.obstacles.append(obstacle)

    def note_error(self, text: str, *, is_caught: bool) -> None:
        text = excerpt(text.strip(), _LONGEST_ERROR)
        if is_caught:
            self._note_if_about_made_up_input(text)
        self.note(WIDGET_CONSOLE_ERROR, text, text.partition("\n")[0])

    def note_violation(self, directive: str, url: str, code: str) -> None:
        """`code` is the start of what was to be compiled."""
        if url in _COMPILED:
            self._has_compiled = True
            if url != "eval" or not _EVAL_PROBE.fullmatch(code):
                sample = f" It starts: {excerpt(' '.join(code.split()))}" if code else ""
                self.note(WIDGET_USES_EVAL, f"The CSP kept the widget from running {_COMPILED[url]}.{sample}", url)
            return
        self._note_if_about_made_up_input(url := excerpt(url))
        if url not in self.blocked and len(self.blocked) < _MOST_OF_A_KIND:
            self.blocked.append(url)
        advice = f" It belongs in {_CSP_KEY.get(directive, 'resourceDomains')}." if "://" in url else ""
        self.note(WIDGET_CSP_VIOLATION, f"The CSP ({excerpt(directive)}) blocked {url}.{advice}", url)

    def note_shown(self, text: str) -> None:
        """A widget that catches the browser's refusal to compile, and shows it to the user, had no other way."""
        if self._has_compiled and (line := next(filter(_EVAL_ERROR.search, text.splitlines()), "")):
            self.note(WIDGET_CSP_VIOLATION, f"The widget needs eval, and shows this: {excerpt(line)}", "eval")

    def note_unreachable(self, url: str) -> None:
        if len(self.unreachable) < _MOST_OF_A_KIND:
            self.unreachable.append(url)

    def _note_if_about_made_up_input(self, complaint: str) -> None:
        """A server may pass on what only its widget can judge, such as a shader or a picture's address."""
        for name, value in self._made_up.items():
            if re.search(rf"(?<![\w-]){re.escape(value)}(?![\w-])", complaint) and not self.obstacles:
                said = " ".join(complaint.split())
                fix = "Give a real one under setup.fixtures, or in --arguments of apps-render."
                advice = f"The widget could not use the lab's value of {name} ({excerpt(said)}). {fix}"
                self.note_obstacle(Obstacle("needs_fixture", advice))
