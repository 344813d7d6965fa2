"""A file as text. It is saved as it was typed, and only if it is valid. Until then the session keeps the edit."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from ghostlab.jobs.editing import saved_like
from ghostlab_formats.document import Document, fingerprint
from ghostlab_formats.files import write_atomically
from ghostlab_formats.parsing.reader import parse_data, read_text
from ghostlab_formats.parsing.validation import parse_document
from ghostlab_ui.markup import errors_shown, notice


@dataclass(frozen=True)
class Edit:
    original: str
    text: str


def draw(path: Path, model: type[Document], *, is_locked: bool, check: Callable[[Document], None]) -> None:
    """`check` raises for a document that parses, and is still of no use."""
    edits: dict[Path, Edit] = st.session_state.setdefault("edits", {})
    on_disk = read_text(path)
    edit = edits.get(path, Edit(on_disk, on_disk))
    key = f"text:{path}:{fingerprint(edit.original)}"
    st.session_state.setdefault(key, edit.text)

    def keep() -> None:
        edits[path] = Edit(edit.original, st.session_state[key])
        if edits[path].text == edit.original:
            del edits[path]

    def discard() -> None:
        edits.pop(path, None)
        st.session_state[key] = edit.original

    with st.container(key="editor"):
        text = st.text_area(
            "Content", key=key, on_change=keep, height=440, disabled=is_locked, label_visibility="collapsed"
        )
    is_overtaken, buttons = edit.original != on_disk, st.container(horizontal=True)
    # Two buttons, so that a click on the first never overwrites a change that the user has not been told of.
    is_sent = buttons.button("Overwrite file" if is_overtaken else "Save file", type="primary", disabled=is_locked)
    buttons.button("Discard edits", on_click=discard)
    if is_overtaken:
        notice("warning", f"{path} has changed since you began. Overwrite that change, or discard your edits.")
    with errors_shown():
        if is_sent or text != on_disk:
            check(parse_document(parse_data(text, path), model, path))
        if is_sent:
            write_atomically(path, saved_like(path, text))
            edits.pop(path, None)
            st.session_state["saved"] = True
            st.rerun()
