import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ghostlab.jobs.editing import replace_section
from ghostlab_formats.document import canonical
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.reader import read_data
from ghostlab_formats.parsing.yaml_writer import yaml_text

NEW = {"tools": [{"name": "météo # 1"}], "mcp": "no"}

BEFORE = """\
# Pantry 🥫, owned by the kitchen team
id:    pantry   # keep this short
target: {transport: stdio, connection: {command: 'python3'}}

# Filled in by discover
"""
AFTER = """\

# Agreed in March
review:
    gates:
        min_pass_rate: 0.90
"""


@pytest.mark.parametrize(
    "section",
    [
        "capabilities: {}\n",
        "capabilities:\n",
        "capabilities:\n  tools:\n  - name: old\n  mcp: x\n",
        '"capabilities": {\n}\n',
        "capabilities:\n  mcp: |\n    # not a comment\n",
    ],
)
def test_only_the_section_changes(tmp_path, section):
    path = tmp_path / "ghostlab.yaml"
    path.write_text(BEFORE + section + AFTER)

    replace_section(path, "capabilities", NEW)

    text = path.read_text()
    assert text.startswith(BEFORE + "capabilities:\n")
    assert text.endswith(AFTER.lstrip())
    assert read_data(path)["capabilities"] == NEW


def test_comments_inside_the_section_survive_every_rewrite(tmp_path):
    path = tmp_path / "ghostlab.yaml"
    path.write_text("id: x\ncapabilities:  # first\n  # second\n  mcp: 'a # b'  # third\nname: y\n")

    replace_section(path, "capabilities", {"mcp": "one"})
    replace_section(path, "capabilities", {"mcp": "two"})

    assert path.read_text() == "id: x\ncapabilities:  # first\n  # second\n  mcp: two  # third\nname: y\n"


@pytest.mark.parametrize("text", ["id: x", "id: x\n# last words", "---\nid: x\n...\n", "  id: x\n"])
def test_a_missing_section_is_added(tmp_path, text):
    path = tmp_path / "ghostlab.yaml"
    path.write_text(text)

    replace_section(path, "capabilities", NEW)

    assert read_data(path) == {"id": "x", "capabilities": NEW}
    assert all(line in path.read_text() for line in text.splitlines())


def test_whatever_the_reader_takes_can_be_edited(tmp_path):
    path = tmp_path / "ghostlab.yaml"
    path.write_text("tests: [{goal: How much is left?, id: rice}]\nid:\tx\n")

    replace_section(path, "capabilities", NEW)

    assert read_data(path)["capabilities"] == NEW


def test_a_windows_file_behind_a_link_stays_as_it_was_saved(tmp_path):
    real, link = tmp_path / "real.yaml", tmp_path / "ghostlab.yaml"
    real.write_bytes(b"\xef\xbb\xbfid: x\r\ncapabilities: {}\r\n")
    link.symlink_to(real)

    replace_section(link, "capabilities", {"mcp": "m"})

    assert real.read_bytes() == b"\xef\xbb\xbfid: x\r\ncapabilities:\r\n  mcp: m\r\n"


@pytest.mark.parametrize("section", ['"capabilities": {"a": [1, {}] /* inner */},', '"capabilities": null,', ""])
def test_json_keeps_its_comments(tmp_path, section):
    path = tmp_path / "spec.json"
    text = '{\n  // ours\n  "test": {"capabilities": 1},\n  SECTION\n  "id": "a // b" // short\n}\n'
    path.write_text(text.replace("SECTION", section))

    replace_section(path, "capabilities", NEW)

    assert read_data(path) == {"test": {"capabilities": 1}, "capabilities": NEW, "id": "a // b"}
    assert "// ours" in path.read_text() and "// short" in path.read_text()
    assert ("/* inner */" in path.read_text()) == ("inner" in section)


def test_an_edit_that_would_change_something_else_is_refused(tmp_path):
    path = tmp_path / "ghostlab.yaml"
    text = "capabilities: {a: &known 1}\nnotes: *known\n"
    path.write_text(text)

    with pytest.raises(UsageError, match="'capabilities' cannot be rewritten"):
        replace_section(path, "capabilities", NEW)

    assert path.read_text() == text


def test_an_alias_keeps_its_value_when_the_anchor_changes(tmp_path):
    path = tmp_path / "ghostlab.yaml"
    path.write_text("a:\n  one: &one\n    x: 1\n  two:\n    <<: *one\n    y: 2\nb: *one\n")

    replace_section(path, "a", {"one": {"x": 5}, "two": {"x": 1, "y": 2}})

    assert read_data(path) == {"a": {"one": {"x": 5}, "two": {"x": 1, "y": 2}}, "b": {"x": 1}}


KEYS = st.sampled_from(["id", "a", "b", "c: d"])
WORDS = st.sampled_from(
    [None, True, 1, 1.0, "", "x", "é🥫", "a # b", "//", "[,", "one\ntwo\n", "wrap these words " * 3]
)
VALUES = st.recursive(
    WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3), max_leaves=8
)


def commented(text, mark):
    lines = text.splitlines()
    return "".join(f"{mark} above {n}.\n{line}  {mark} after {n}.\n" for n, line in enumerate(lines))


LAYOUTS = {
    "commented.yaml": lambda data: commented(yaml_text(data), "#"),
    "commented.json": lambda data: commented(json.dumps(data, indent=2), "//"),
    "compact.json": json.dumps,
    "wrapped.yaml": lambda data: yaml.safe_dump(data, width=20, indent=4, default_flow_style=None),
}


@pytest.mark.parametrize("name", LAYOUTS)
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(old=VALUES, new=VALUES)
def test_any_value_can_become_any_other_and_no_comment_is_lost(tmp_path_factory, name, old, new):
    path = tmp_path_factory.getbasetemp() / name
    path.write_text(text := LAYOUTS[name]({"a": 1, "section": old, "z": [2]}), encoding="utf-8")

    replace_section(path, "section", new)

    assert canonical(read_data(path)) == canonical({"a": 1, "section": new, "z": [2]})
    comments = re.compile(r"(?:above|after) \d+\.")
    assert sorted(comments.findall(path.read_text(encoding="utf-8"))) == sorted(comments.findall(text))
