"""Renders the templates. All that they are given is escaped, and the page may run no script but ours."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from ghostlab_formats.document import JsonObject
from ghostlab_formats.reports.readiness import WAIVER_ADVICE
from ghostlab_formats.reports.results import CaseResult, Results
from ghostlab_formats.reports.run_record import RunRecord
from ghostlab_formats.reports.scorecard import RunContents
from ghostlab_formats.security.secrets import map_strings
from ghostlab_formats.text import wording
from ghostlab_formats.text.markdown import visible
from ghostlab_reporting.conversation_rows import with_run_folder
from ghostlab_reporting.dashboard.cases import drawn_cases, frames_text, shared_data
from ghostlab_reporting.dashboard.overview import Overview
from ghostlab_reporting.dashboard.story import story

TEMPLATES = Path(__file__).with_name("templates")
_STYLES = tuple(TEMPLATES / name for name in ("base.css", "overview.css", "cases.css", "story.css"))
_SCRIPTS = tuple(TEMPLATES / name for name in ("dom.js", "story.js", "evidence.js", "search.js", "cases.js"))
_WORDINGS = ("blame", "count", "dollars", "duration", "gist", "percent", "sandbox_line", "some", "totals_line")


def dashboard_html(record: RunRecord) -> str:
    return "".join(dashboard_pieces(record))


def dashboard_pieces(record: RunRecord) -> Iterator[str]:
    return _render("dashboard.html", record)


def rollout_html(target: str, row: CaseResult, run: RunContents) -> str:
    """One conversation, unfolded and uncut, for print."""
    whole = with_run_folder(row, run, shorten=str).model_copy(update={"artifacts": {}})
    return "".join(_render("rollout.html", RunRecord(results=Results(id=target, results=[whole]))))


def template(name: str) -> jinja2.Template:
    """Compiled when it is first asked for."""
    return page_environment(TEMPLATES, _STYLES, _SCRIPTS).get_template(name)


def _render(name: str, record: RunRecord) -> Iterator[str]:
    context = {"run": Overview(record), "results": record.results, "readiness": record.readiness}
    cases = map(_with_nothing_hidden, drawn_cases(record))
    yield from template(name).generate(context, data=shared_data(record), cases=cases)


def _with_nothing_hidden(case: JsonObject) -> JsonObject:
    """Most cases are plain ASCII, and that is quicker to see than to go through their strings."""
    text = json.dumps(case)
    shown: JsonObject = map_strings(case, visible) if re.search(r"\\[ubfr]", text) else case
    return shown


@cache
def page_environment(folder: Path, styles: tuple[Path, ...], scripts: tuple[Path, ...]) -> jinja2.Environment:
    """For the templates in `folder`, which may extend the dashboard's."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters |= {name: getattr(wording, name) for name in _WORDINGS}
    environment.filters |= {"thousands": "{:,}".format, "frames_text": frames_text, "prose": _prose}
    environment.filters["story"] = lambda finding: map_strings(story(finding), visible)
    script = _assets(scripts)
    environment.globals |= {
        "style": Markup(_assets(styles)),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "status_words": wording.STATUS_WORDS,
        "waiver_advice": WAIVER_ADVICE,
    }
    return environment


def _prose(text: str) -> Markup:
    """The text, with what stands in backticks as code."""
    parts = re.split(r"`([^`\n]+)`", visible(text))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else part for index, part in enumerate(parts)
    )


def _assets(paths: tuple[Path, ...]) -> str:
    return "".join(path.read_text(encoding="utf-8") for path in paths)
