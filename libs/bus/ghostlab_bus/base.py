"""What a bus offers. One contract suite runs over both implementations."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, NamedTuple

Headers = Mapping[str, str]
Responder = Callable[[bytes, Headers], Awaitable[bytes]]
Requester = Callable[[], Awaitable[None]]


class Entry(NamedTuple):
    value: bytes
    revision: int


class LogRecord(NamedTuple):
    sequence: int
    payload: bytes


class Delivery(NamedTuple):
    payload: bytes
    headers: Headers
    number: int
    """1 the first time that the item is delivered."""


Consumer = Callable[[Delivery], Coroutine[Any, Any, None]]


class KeyValue(ABC):
    """Any string is a key. A value holds at most 512 KiB."""

    @abstractmethod
    async def get(self, key: str) -> Entry | None: ...

    @abstractmethod
    async def put(self, key: str, value: bytes) -> None: ...

    @abstractmethod
    async def create(self, key: str, value: bytes) -> bool:
        """Writes only if the key is absent."""

    @abstractmethod
    async def update(self, key: str, value: bytes, revision: int) -> bool:
        """Writes only if the key is still at that revision."""

    @abstractmethod
    async def delete(self, key: str) -> None: ...

    @abstractmethod
    async def wait(self, key: str, if_absent: Requester | None = None, *, is_new: bool = False) -> bytes:
        """The key's value, once it has been created. `if_absent` is called first, unless there is a value already.

        `is_new` says that there is none, which spares a read. If that is wrong, the value only comes later.
        """


class EventLog(ABC):
    @abstractmethod
    async def append(self, run_id: str, kind: str, key: str, payload: bytes) -> bool:
        """Appends unless the run already has an event of that kind and key."""

    @abstractmethod
    async def find(self, run_id: str, kind: str, key: str) -> LogRecord | None: ...

    @abstractmethod
    def read(
        self, run_id: str | None = None, kind: str | None = None, *, after: int = 0, follow: bool = False
    ) -> AsyncGenerator[LogRecord, None]: ...


class Subscription(ABC):
    @abstractmethod
    async def stop(self, grace_seconds: float) -> None:
        """Takes no more items, lets those in hand finish for a while, then cancels them and gives them back."""


class Bus(ABC):
    system: str
    """Its name in traces."""
    state: KeyValue
    results: KeyValue
    chunks: KeyValue
    secrets: KeyValue
    """Never written to a disk."""
    events: EventLog

    @abstractmethod
    async def enqueue(self, queue: str, key: str, payload: bytes, headers: Headers) -> None:
        """Adds an item, unless one with that key is waiting or being worked on."""

    @abstractmethod
    async def consume(self, queue: str, slots: int, consumer: Consumer) -> Subscription:
        """Hands items to `consumer`, at most `slots` at once. An item is done when `consumer` returns.

        It is delivered again if `consumer` raises or its process dies. `consumer` is cancelled if it is superseded.
        """

    @abstractmethod
    async def waiting(self, queue: str) -> int:
        """How many items no worker has taken yet."""

    @abstractmethod
    async def request(self, subject: str, payload: bytes, timeout: float, headers: Headers | None = None) -> bytes:
        """Asks one responder. Raises InterruptedWorkError if there is none, and TimeoutError if it is silent."""

    @abstractmethod
    def answering(self, subject: str, responder: Responder) -> AbstractAsyncContextManager[None]: ...

    @abstractmethod
    async def close(self) -> None: ...
