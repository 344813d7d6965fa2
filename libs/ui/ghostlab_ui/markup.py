"""Streamlit reads labels and messages as Markdown. So what servers, models and users wrote goes through here."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TypedDict, TypeVar

import jinja2
import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from ghostlab.frontend import printable
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.parsing.validation import InputWarning
from ghostlab_formats.text import wording
from ghostlab_formats.text.shown_calls import shown_calls

PAGE_SIZE = 20

ItemT = TypeVar("ItemT")

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("ghostlab_ui"), autoescape=True, undefined=jinja2.StrictUndefined
)
_templates.filters |= {"duration": wording.duration, "gist": wording.gist, "some": wording.some}
_templates.filters["shown_calls"] = shown_calls


def show(template: str, **values: Any) -> None:
    st.html(printable(_templates.get_template(f"{template}.html").render(values)))


def notice(tone: Literal["pass", "fail", "warning", "info"], text: str) -> None:
    show("notice", tone=tone, text=text)


def show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    """For `warnings.showwarning`: a slip in a file appears on the page that read it."""
    if issubclass(category, InputWarning) and get_script_run_ctx(suppress_warning=True):
        notice("warning", str(message))


@contextmanager
def errors_shown() -> Iterator[None]:
    try:
        yield
    except GhostlabError as error:
        notice("fail", str(error))
    except OSError as error:
        notice("fail", f"{error.filename}: {error.strerror}." if error.filename else str(error))


class Kept(TypedDict):
    key: str
    persist_state: Literal["session"]


def kept(*names: object) -> Kept:
    """For a widget whose value is to outlast a look at another view."""
    return {"key": ":".join(map(str, names)), "persist_state": "session"}


def mentions(search: str, text: str) -> bool:
    text = text.casefold()
    return all(word in text for word in search.casefold().split())


def paged(items: Sequence[ItemT], key: str) -> Iterator[ItemT]:
    """The items of the chosen page. Its controls come below whatever the caller draws for them."""
    pages, body = math.ceil(len(items) / PAGE_SIZE), st.container(gap="xsmall")
    page = st.pagination(pages, key=f"{key}:{pages}") if pages > 1 else 1
    with body:
        yield from items[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
