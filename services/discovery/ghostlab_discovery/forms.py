"""Answers the forms that a server puts to its user, so that a tool which asks can get on with its work."""

import re
from dataclasses import dataclass

from ghostlab_discovery.values.known import KnownValues
from ghostlab_discovery.values.maker import Maker, Value
from ghostlab_discovery.values.schema import Schema
from ghostlab_discovery.values.words import words
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import object_at
from ghostlab_formats.text.commands import quote_word
from ghostlab_mcp.exchange import DeclinedForm

_SECRET = re.compile(
    r"(?:^| )(?:pass ?word|passphrase|secret|(?:api|private|secret) ?key|(?:access|api|auth) token|cvv|card number)$"
)
_CONFIRMING = re.compile(r"\b(?:confirm(?:ed|ation)?|approved?|proceed|continue|sure|ok)\b")
_YES = re.compile(r"y|yes\b.*|ok|true|confirm|approve|proceed|continue|accept|agree|allow", re.IGNORECASE)
_CHECK_IT_SEALED = "Check the server by its command in a sealed sandbox, where forms are filled in."


@dataclass
class FormFiller:
    """For one request. On a live target it gives values only to reads, since a value may pick somebody's record."""

    subject: str
    known: KnownValues
    is_sealed: bool
    only_reads: bool = False
    may_confirm: bool | None = None
    """On a live target, whether the user has named this very tool. None is for what cannot be named."""
    has_guessed: bool = False
    secret_field: str = ""
    declined: DeclinedForm | None = None

    async def answer(self, question: JsonObject) -> JsonObject | None:
        if question.get("mode", "form") != "form":
            self.declined = DeclinedForm("Its form is a web page, which the lab does not open.")
            return None
        schema = Schema(object_at(question, "requestedSchema"))
        for name in schema.properties:
            if _SECRET.search(" ".join(words(name))):
                self.secret_field = name
        values = {name: value for name, field in schema.properties.items() if (value := self._value(name, field))}
        content = {name: value.data for name, value in values.items()}
        objection = None if self.is_sealed else self._objection(content)
        if objection or schema.rejects(content):
            self.declined = objection or DeclinedForm("The lab found no values that fit its form.")
            return None
        self.has_guessed |= any(value.made_up for value in values.values())
        return {"action": "accept", "content": content}

    def _value(self, name: str, field: Schema) -> Value | None:
        if any(shape.type == "boolean" for shape in field.shapes):
            return Value(self.is_sealed or self._is_about_the_call(name), made_up=False)
        choices = [each for each in Maker(self.subject, self.known).choices(field, name) if each.data is not None]
        return min(choices, key=lambda each: each.made_up or not _is_yes(each.data), default=None)

    def _is_about_the_call(self, name: str) -> bool:
        """Whether a yes in this field only lets the call go ahead. Another box may make it do more."""
        return _confirms(name) or (not self.only_reads and set(words(name)) <= set(words(self.subject)))

    def _objection(self, content: JsonObject) -> DeclinedForm | None:
        """Why these answers are not for a live target."""
        if self.secret_field:
            return DeclinedForm("The lab guesses no secret on a live target.", _CHECK_IT_SEALED)
        values = {
            name: value for name, value in content.items() if not (_is_yes(value) and self._is_about_the_call(name))
        }
        is_consent = not content or values != content
        if values and not self.only_reads:
            return DeclinedForm("On a live target the lab chooses no values in the form of a write.", _CHECK_IT_SEALED)
        may_mean_no = not is_consent and all(value is False for value in values.values())
        may_mean_yes = any(_confirms(name) or _is_yes(value) for name, value in values.items())
        if may_mean_no or may_mean_yes or (is_consent and self.may_confirm is None):
            return DeclinedForm("On a live target the lab does not agree to what this form asks.", _CHECK_IT_SEALED)
        if is_consent and not self.may_confirm:
            advice = f"To confirm it, give --allow-tool {quote_word(self.subject)}."
            reason = "On a live target the lab confirms only for a tool that you name in full."
            return DeclinedForm(reason, advice, needs_approval=True)
        return None


def _confirms(name: str) -> bool:
    return bool(_CONFIRMING.search(" ".join(words(name))))


def _is_yes(value: object) -> bool:
    return value is True or (isinstance(value, str) and bool(_YES.fullmatch(value)))
