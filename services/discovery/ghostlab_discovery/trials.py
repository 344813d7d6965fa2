"""The requests of one case, and what they showed."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ghostlab_discovery.replies.faults import CallPurpose, exception_behind, faults_in
from ghostlab_discovery.replies.reading import Reading, read
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.checks.finding_kinds import behaviour, safety
from ghostlab_formats.checks.findings import Finding, distinct, most_urgent_first
from ghostlab_formats.document import JsonObject, canonical
from ghostlab_formats.errors import TargetError
from ghostlab_formats.jobs.steps import ExpectedReply, RecordedCall, Step
from ghostlab_formats.reports.results import CaseCall, excerpt
from ghostlab_formats.security.secrets import map_strings
from ghostlab_mcp.exchange import Exchange, place_of

MOST_CALLS_KEPT = 20
MOST_REQUESTS_KEPT = 25
LONGEST_MESSAGE = 700
LONGEST_PAYLOAD = 300
LARGEST_RECORDED = 1_000_000
LATE_LOG_SECONDS = 0.05

_WHAT_WAS_OWED: dict[str, ExpectedReply] = {
    behaviour.CALL_REFUSED.name: "success",
    behaviour.VALID_INPUT_REFUSED.name: "success",
    behaviour.INVALID_INPUT_ACCEPTED.name: "refusal",
    behaviour.ERROR_NOT_FLAGGED.name: "refusal",
}


class CallTrial(NamedTuple):
    exchange: Exchange
    reading: Reading
    findings: list[Finding]

    @property
    def is_faulty(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)


class Trials:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.calls: list[CaseCall] = []
        self.recorded: list[RecordedCall] = []
        self._findings: list[Finding] = []
        self._earlier: Exchange | None = None

    async def attempt(self, method: str, params: JsonObject, intent: CallPurpose) -> CallTrial:
        """Sends a request and judges the reply, but reports nothing."""
        exchange = await self._send(method, params, intent)
        if _died(exchange):
            return await self._blame_for_death(exchange, intent)
        return await self._judge(exchange, intent)

    async def attempt_call(self, tool: Tool, arguments: JsonObject, intent: CallPurpose | None = None) -> CallTrial:
        params = {"name": tool.name, "arguments": arguments}
        return await self.attempt("tools/call", params, replace(intent or CallPurpose(), tool=tool))

    async def attempt_once(self, tool: Tool, arguments: JsonObject, intent: CallPurpose) -> CallTrial:
        return await self._judge(await self._send("tools/call", {"arguments": arguments}, intent), intent)

    async def request(self, method: str, params: JsonObject, intent: CallPurpose) -> CallTrial:
        return self.keep(await self.attempt(method, params, intent))

    async def call(self, tool: Tool, arguments: JsonObject, intent: CallPurpose | None = None) -> CallTrial:
        return self.keep(await self.attempt_call(tool, arguments, intent))

    def keep(self, trial: CallTrial, *, must_succeed: bool = False) -> CallTrial:
        self._findings += trial.findings
        exchange = trial.exchange
        if exchange.method != "tools/call":
            return trial
        params, failed = exchange.request["params"], trial.reading != "success"
        is_first_success = not failed and all(call.failed or call.tool != params["name"] for call in self.calls)
        if len(self.calls) < MOST_CALLS_KEPT or trial.is_faulty or is_first_success:
            self.calls.append(self.case_call(params["name"], trial, must_succeed=must_succeed))
        return trial

    def case_call(self, name: str, trial: CallTrial, *, must_succeed: bool = False) -> CaseCall:
        exchange, failed = trial.exchange, trial.reading != "success"
        return CaseCall(
            tool=name,
            failed=failed,
            expected_failure=failed and not trial.is_faulty and not must_succeed,
            duration_ms=exchange.duration_ms,
            arguments=self.quote(as_typed(exchange.request.get("params", {}).get("arguments")), LONGEST_PAYLOAD),
            result=self.quote(exchange.text, LONGEST_PAYLOAD),
            upstream=exchange.upstream.requests[:MOST_REQUESTS_KEPT],
        )

    def record(self, exchange: Exchange, step: Step | None = None) -> None:
        """Keeps a call whole, for `ghostlab replay`."""
        if len(canonical(exchange.response)) <= LARGEST_RECORDED:
            self.recorded.append(self.scrubbed(as_recorded(exchange, step)))

    def scrubbed(self, call: RecordedCall) -> RecordedCall:
        return RecordedCall.model_validate(map_strings(call.to_data(), self._scrub))

    def report(self, finding: Finding, *evidence: Exchange) -> None:
        self._findings.append(shown_by(finding, *evidence) if evidence else finding)

    def quote(self, text: str, limit: int = LONGEST_MESSAGE) -> str:
        return excerpt(self._scrub(text), limit)

    async def conclude(self, tools: Iterable[str] | None = None, *, with_frame_faults: bool = True) -> list[Finding]:
        """All that was found. A server that answers and then dies is noticed here, and not by the next case."""
        if (suspect := self.server.last_answered) and _died(ping := await self.server.ping()):
            self._findings.append(await self._blame_earlier(suspect, ping))
        for name in self.server.secrets.names_in(self.server.probe.stderr):
            message = f"The server wrote the value of {name} to stderr, which hosts keep in their logs."
            self.report(safety.SECRET_LEAKED.at("server", message, severity="warning", referenced=name))
        in_frames = self.server.claim_frame_faults(tools) if with_frame_faults else []
        return [self.cleaned(finding) for finding in distinct(most_urgent_first([*self._findings, *in_frames]))]

    def cleaned(self, finding: Finding) -> Finding:
        scrubbed = Finding.model_validate(map_strings(finding.to_data(), self._scrub))
        return scrubbed.model_copy(update={"message": excerpt(scrubbed.message, LONGEST_MESSAGE)})

    def _scrub(self, text: str) -> str:
        return self.server.secrets.without_encoded(self.server.work.scrub(text))

    async def _send(self, method: str, params: JsonObject, intent: CallPurpose) -> Exchange:
        self._earlier = self.server.last_answered
        if intent.tool:
            return await self.server.call(intent.tool, params["arguments"])
        return await self.server.send(method, params)

    async def _judge(self, exchange: Exchange, intent: CallPurpose) -> CallTrial:
        reading, pulse = read(exchange, intent.tool), None
        if reading == "opaque" and self.server.probe.sandbox and not exception_behind(exchange, intent):
            # Some loggers write from a thread, just after the reply. The ping's answer follows what they wrote.
            await asyncio.sleep(LATE_LOG_SECONDS)
            pulse = await self.server.ping()
            reading = read(exchange, intent.tool)
        findings = [shown_by(each, exchange) for each in faults_in(exchange, reading, intent, self.server.secrets)]
        if pulse and _died(pulse):
            findings.append(await self._blame_earlier(exchange, pulse))
        return CallTrial(exchange, reading, findings)

    async def _blame_for_death(self, fatal: Exchange, intent: CallPurpose) -> CallTrial:
        """A request is blamed only if it kills a fresh server too."""
        earlier = self._earlier
        try:
            again = await self._send(fatal.method, fatal.request.get("params", {}), intent)
        except TargetError:
            again = fatal  # It cannot be started again, as with a remote server.
        trial = await self._judge(again, intent)
        if not _died(again):
            trial.findings.append(await self._blame_earlier(earlier, fatal))
        return trial

    async def _blame_earlier(self, suspect: Exchange | None, fatal: Exchange) -> Finding:
        if suspect:
            with suppress(TargetError):
                await self.server.send(suspect.method, suspect.request.get("params", {}))
                if _died(ping := await self.server.ping()):
                    message = f"The request was answered, and then: {ping.failure}"
                    return shown_by(behaviour.SERVER_CRASHED.at(place_of(suspect.request), message), suspect)
        evidence = [suspect, fatal] if suspect else [fatal]
        return shown_by(behaviour.SERVER_UNSTABLE.at("server", str(fatal.failure)), *evidence)


def as_recorded(exchange: Exchange, step: Step | None = None) -> RecordedCall:
    """`step` says what an exchange was, if it was no call of a tool."""
    params = exchange.request.get("params")
    done = {"tool": params["name"], "arguments": params["arguments"]} if params else {}
    if step:
        done |= step.model_dump(mode="json", include={"together", "restart", "put_file", "get_file", "upstream"})
    return RecordedCall.model_validate(done | {"result": exchange.result, "error": exchange.error})


def _died(exchange: Exchange) -> bool:
    return exchange.failure is not None and exchange.failure.kind in ("crashed", "unreachable")


def shown_by(finding: Finding, *evidence: Exchange) -> Finding:
    """Frames are abridged, so the calls are kept whole beside them, for `ghostlab pin`."""
    calls = [each.request["params"] for each in evidence if each.method == "tools/call"]
    expect = _WHAT_WAS_OWED.get(finding.kind, "answer")
    steps = [RecordedCall(tool=call["name"], arguments=call["arguments"], expect=expect).to_data() for call in calls]
    frames = [frame for each in evidence for frame in each.frames]
    return finding.model_copy(update={"frames": frames} | ({"steps": steps} if steps else {}))
