"""The fields of a form. What is typed into them stays while the user looks elsewhere, until the form is saved."""

from collections.abc import Sequence
from typing import TypeVar

import streamlit as st

from ghostlab.options import MOST_GENERATED
from ghostlab_ui.markup import Kept, kept

OptionT = TypeVar("OptionT", bound=str | None)


class Fields:
    """A field starts anew when the value that it was given changes, as after an edit of the file."""

    def __init__(self, form: str) -> None:
        self._form = f"form:{form}"

    def forget(self) -> None:
        st.session_state[self._form] = st.session_state.get(self._form, 0) + 1

    def text(self, label: str, value: str = "", example: str = "") -> str:
        return st.text_input(label, value, placeholder=example, **self._kept(label, value)).strip()

    def words(self, label: str, value: Sequence[str] = (), example: str = "") -> list[str]:
        typed = self.text(label, ", ".join(value), example)
        return list(value) if typed == ", ".join(value) else typed.replace(",", " ").split()

    def lines(self, label: str, example: str) -> list[str]:
        typed = st.text_area(label, placeholder=example, height=68, **self._kept(label, ""))
        return [line.strip() for line in typed.splitlines() if line.strip()]

    def how_many(self, label: str, value: int) -> int:
        return st.number_input(label, 1, max(MOST_GENERATED, value), value, **self._kept(label, value))

    def switch(self, label: str, *, value: bool = False) -> bool:
        return st.checkbox(label, value, **self._kept(label, value))

    def choice(
        self, label: str, options: Sequence[OptionT], value: OptionT, blank: str = "", hint: str | None = None
    ) -> OptionT:
        """`blank` is the name of the option that is None or empty. It must differ from the others' names."""
        return st.selectbox(
            label, options, options.index(value), lambda name: name or blank, help=hint, **self._kept(label, value)
        )

    def _kept(self, label: str, value: object) -> Kept:
        return kept(self._form, st.session_state.get(self._form, 0), label, value)
