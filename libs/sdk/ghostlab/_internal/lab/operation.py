"""One coroutine as a function for plain code, for async code and for notebooks."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from functools import update_wrapper
from typing import Any, Generic, ParamSpec, TypeVar, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.text.spelling import nearest

P = ParamSpec("P")
ResultT = TypeVar("ResultT")


class Operation(Generic[P, ResultT]):
    """`operation(...)` blocks until it has ended, and `await operation.aio(...)` does not."""

    __test__ = False
    """Or pytest would collect `ghostlab.test` from a module that imports it."""

    def __init__(self, function: Callable[P, Coroutine[Any, Any, ResultT]]) -> None:
        self._function = function
        update_wrapper(self, function)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> ResultT:
        __tracebackhide__ = True
        with ShortTracebacks():
            if _is_in_a_loop():
                return Background(self.aio(*args, **kwargs)).result()
            with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
                return runner.run(self.aio(*args, **kwargs))

    async def aio(self, *args: P.args, **kwargs: P.kwargs) -> ResultT:
        __tracebackhide__ = True
        with ShortTracebacks():
            kwargs.update(checked_options(self._function, kwargs))
            return await self._function(*args, **kwargs)


class ShortTracebacks:
    """Our errors explain themselves. pytest would print the arguments of the frames below, secrets among them."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        __tracebackhide__ = True
        if isinstance(error, GhostlabError):
            raise error.with_traceback(None) from None


class Background(Generic[ResultT]):
    """A coroutine on an event loop in a thread of its own."""

    def __init__(self, coroutine: Coroutine[Any, Any, ResultT]) -> None:
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self.loop = self._runner.get_loop()
        self.task = self.loop.create_task(coroutine)
        self._ended = threading.Event()
        threading.Thread(target=self._run, name="ghostlab", daemon=True).start()

    def result(self) -> ResultT:
        try:
            self._ended.wait()
        finally:
            self.cancel()
        return self.task.result()

    def cancel(self) -> None:
        """Waits until it has cleaned up."""
        with suppress(RuntimeError):  # The loop has closed.
            self.loop.call_soon_threadsafe(self.task.cancel)
        self._ended.wait()

    def _run(self) -> None:
        try:
            with self._runner:
                self._runner.run(asyncio.wait([self.task]))
        finally:
            self._ended.set()


def _is_in_a_loop() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


def checked_options(function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword-only arguments, as their annotations want them. `**options` alone would take any name."""
    hints, parameters = get_type_hints(function, include_extras=True), inspect.signature(function).parameters
    if shared := hints.pop("options", None):
        hints |= get_type_hints(get_args(shared)[0], include_extras=True)
    del hints["return"]
    if inspect.iscoroutinefunction(given.get("on_event")):
        raise UsageError(f"{function.__name__}: nothing awaits `on_event`. Give a plain function.")
    checked = {}
    for name, value in given.items():
        if name not in hints:
            near = nearest(name, hints)
            raise UsageError(f"{function.__name__} has no option {name!r}." + f" Did you mean {near!r}?" * bool(near))
        if value is not None and (name not in parameters or parameters[name].kind == inspect.Parameter.KEYWORD_ONLY):
            try:
                checked[name] = TypeAdapter(hints[name]).validate_python(value)
            except ValidationError as error:
                raise UsageError(f"{function.__name__}: `{name}` is wrong. {error.errors()[0]['msg']}.") from None
    return checked
