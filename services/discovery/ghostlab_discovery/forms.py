"""Answers the forms that a server puts to its user, so that a tool which asks can get on with its work."""

import re
from dataclasses import dataclass

from ghostlab_discovery.values.known import KnownValues
from ghostlab_discovery.values.maker import Maker
from ghostlab_discovery.values.schema import Schema
from ghostlab_discovery.values.words import words
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import object_at

_SECRET = re.compile(
    r"(?:^| )(?:pass ?word|passphrase|secret|(?:api|private|secret) ?key|(?:access|api|auth) token|cvv|card number)$"
)


@dataclass
class FormFiller:
    """For one request."""

    subject: str
    known: KnownValues
    may_confirm: bool
    """Whether it may agree to things. Otherwise it only gives values, and says no wherever a form has a tick box."""
    has_guessed: bool = False
    secret_field: str = ""

    async def answer(self, question: JsonObject) -> JsonObject | None:
        form = object_at(question, "requestedSchema")
        if question.get("mode", "form") != "form":
            return None
        schema, maker = Schema(form), Maker(self.subject, self.known)
        content: JsonObject = {}
        has_guessed = False
        for name, field in schema.properties.items():
            if _SECRET.search(" ".join(words(name))):
                self.secret_field = name
            if any(shape.type == "boolean" for shape in field.shapes):
                content[name] = self.may_confirm
            elif choice := next((each for each in maker.choices(field, name) if each.data is not None), None):
                content[name] = choice.data
                has_guessed |= choice.made_up
        is_a_confirmation = all(isinstance(value, bool) for value in content.values())
        if schema.rejects(content) or (is_a_confirmation and not self.may_confirm):
            return None
        self.has_guessed |= has_guessed
        return {"action": "accept", "content": content}
