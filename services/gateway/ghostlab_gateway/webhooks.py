"""Sends events to the operator's endpoints as signed CloudEvents: in order, and at least once."""

import asyncio
import base64
import hmac
import json
import logging
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress

import httpx
from prometheus_client import Counter

from ghostlab_bus.base import Bus, Delivery
from ghostlab_client.events import event_from_wire
from ghostlab_formats.document import fingerprint
from ghostlab_formats.errors import InterruptedWorkError, UsageError
from ghostlab_gateway.cursors import Cursor
from ghostlab_gateway.delivery import chosen_types, delivered_events
from ghostlab_gateway.settings import GatewaySettings
from ghostlab_wire.v1.events_pb2 import Event

_QUEUE = "gateway.webhook"
_SHIFT_SECONDS = 6 * 3600
_OFFER_SECONDS = 5
_TIMEOUT_SECONDS = 15

_attempts = Counter("ghostlab_webhook_attempts", "Attempts to deliver a webhook.", ["outcome"])
log = logging.getLogger("ghostlab")


@asynccontextmanager
async def sending_webhooks(bus: Bus, settings: GatewaySettings) -> AsyncIterator[None]:
    """Each endpoint is a standing work item, so one replica serves it and another takes over if that one dies."""
    endpoints = {fingerprint(url): _Endpoint(bus, url, settings) for url in settings.webhook_urls}
    for outcome in ("delivered", "failed", "given_up"):
        _attempts.labels(outcome)
    if not endpoints:
        yield
        return

    async def work_a_shift(delivery: Delivery) -> None:
        if endpoint := endpoints.get(delivery.payload.decode()):
            # Work items expire, so none is held for good.
            with suppress(TimeoutError):
                async with asyncio.timeout(_SHIFT_SECONDS):
                    await endpoint.send_forever()

    async def offer_shifts() -> None:
        while True:
            for name in endpoints:
                with suppress(InterruptedWorkError):
                    await bus.enqueue(_QUEUE, name, name.encode(), {})
            await asyncio.sleep(_OFFER_SECONDS)

    subscription = await bus.consume(_QUEUE, len(endpoints) + 1, work_a_shift)
    offering = asyncio.create_task(offer_shifts())
    try:
        yield
    finally:
        offering.cancel()
        await subscription.stop(0)


class _Endpoint:
    def __init__(self, bus: Bus, url: str, settings: GatewaySettings) -> None:
        if not _is_web_url(url):
            raise UsageError("Each of GHOSTLAB_WEBHOOK_URLS must be a well-formed http:// or https:// URL.")
        if settings.webhook_secret is None:
            raise UsageError("Webhooks are signed: set GHOSTLAB_WEBHOOK_SECRET beside GHOSTLAB_WEBHOOK_URLS.")
        self._bus = bus
        self._url = url
        self._key = _signing_key(settings.webhook_secret.get_secret_value())
        self._types = chosen_types(settings.webhook_types)
        self._pauses = settings.webhook_retry_seconds
        self._configured_at = time.time_ns()

    async def send_forever(self) -> None:
        name = f"webhook/{fingerprint(self._url)}"
        cursor = Cursor(self._bus.state, name)
        # A new endpoint hears of what happens from now on, and not of every run that is still stored.
        await self._bus.state.create(f"{name}/since", str(self._configured_at).encode())
        since = int(await self._bus.state.wait(f"{name}/since"))
        events = delivered_events(self._bus, None, self._types, await cursor.position(), follow=True)
        async with httpx.AsyncClient(timeout=_TIMEOUT_SECONDS) as http, aclosing(events):
            async for event in events:
                if event.time.ToNanoseconds() >= since:
                    await self._deliver(http, event)
                    await cursor.advance(event.sequence)

    async def _deliver(self, http: httpx.AsyncClient, event: Event) -> None:
        cloud_event = _cloud_event(event)
        body = json.dumps(cloud_event).encode()
        for pause in [0, *self._pauses]:
            await asyncio.sleep(pause)
            try:
                headers = _signed_headers(self._key, str(cloud_event["id"]), body)
                async with http.stream("POST", self._url, content=body, headers=headers) as response:
                    problem = None if response.is_success else f"status {response.status_code}"
            except httpx.HTTPError as error:
                problem = type(error).__name__
            _attempts.labels("failed" if problem else "delivered").inc()
            if problem is None:
                return
            log.warning(
                "webhook failed", extra={"host": httpx.URL(self._url).host, "problem": problem, "run_id": event.run_id}
            )
        _attempts.labels("given_up").inc()
        log.error("webhook given up", extra={"run_id": event.run_id, "sequence": event.sequence})


def _is_web_url(url: str) -> bool:
    with suppress(httpx.InvalidURL):
        return (parts := httpx.URL(url)).scheme in ("http", "https") and bool(parts.host)
    return False


def _cloud_event(wire: Event) -> dict[str, object]:
    # A run's reply can be megabytes. Receivers that want it watch the run.
    if wire.HasField("run_finished"):
        wire.ClearField("document")
    data = event_from_wire(wire).to_data()
    return {
        "specversion": "1.0",
        "id": f"{wire.run_id}-{wire.sequence}",
        "source": "/ghostlab",
        "type": f"ghostlab.{data['type']}",
        "subject": wire.run_id,
        "time": data["time"],
        "datacontenttype": "application/json",
        "data": data,
    }


def _signing_key(secret: str) -> bytes:
    if not secret.startswith("whsec_"):
        return secret.encode()
    try:
        return base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        raise UsageError("GHOSTLAB_WEBHOOK_SECRET starts with whsec_, so the rest must be base64.") from None


def _signed_headers(key: bytes, message_id: str, body: bytes) -> dict[str, str]:
    """As the Standard Webhooks specification has them."""
    timestamp = str(int(time.time()))
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "content-type": "application/cloudevents+json",
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
