import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.spec import Spec
from ghostlab_formats.parsing.editor_schemas import FILE_KINDS, editor_schema
from ghostlab_formats.parsing.reader import parse_data, read_data, read_document, yaml_text
from support.programs import ROOT

PERSONA = {"id": "zoë", "summary": "住在東京 // not a comment, }", "context": {"country": "no", "since": "2031-03-09"}}
JSON = json.dumps(PERSONA, indent=2, ensure_ascii=False)
YAML = "id: zoë\nsummary: 住在東京 // not a comment, }\ncontext:\n  country: no\n  since: 2031-03-09\n"
SPEC = "id: a\ntarget: {transport: stdio, connection: {command: serve}}\n"
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        path = tmp_path / "my files" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.json", JSON),
        ("p.JSON", "// who\n" + JSON.replace('"no",', '"no", /* Norway */').replace("\n}", ",\n}")),
        ("p.yaml", YAML),
        ("p.yml", f"---\n{YAML}traits:\n...\n"),
        ("p.yaml", JSON),
        ("p.txt", JSON),
        ("p", YAML),
    ],
)
@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_ordinary_files_read_as_clean_ones(saved, name, text, start, newline):
    assert read_document(saved(name, start + text.replace("\n", newline)), Persona) == Persona(**PERSONA)


def test_a_yaml_scalar_means_what_its_key_needs(saved):
    connection = "{command: serve, args: [8080, 1.10, 007, 12:30], env: {DEBUG: true, COUNTRY: NO}}"
    text = f"id: 2031\ntest: {{judge: no, timeout: 1e1}}\ntarget: {{transport: stdio, connection: {connection}}}"
    spec = read_document(saved("s.yaml", text), Spec)
    assert (spec.id, spec.test.judge, spec.test.timeout) == ("2031", False, 10)
    assert spec.target.connection.args == ["8080", "1.10", "007", "12:30"]
    assert spec.target.connection.env == {"DEBUG": "true", "COUNTRY": "NO"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("s.json", "", "empty"),
        ("s.json", '{"id": "a",\n "id": "b"}', "'id' appears twice"),
        ("s.json", '{\n"id": “a”}', "line 2.*straight double quotes"),
        ("s.json", r'{"id": "C:\Users"}', "backslash twice"),
        ("s.json", '{"id": "a"', "ends too early"),
        ("s.json", '{"id": NaN}', "NaN"),
        ("s.json", '{"id": "é"}'.encode("cp1252"), "UTF-8"),
        ("s.json", "{}".encode("utf-16"), "UTF-8"),
        ("s.json", "[]", "must be a mapping"),
        pytest.param("s.json", "[" * 100_000, "200 levels", id="deep-json"),
        pytest.param("s.yaml", "[" * 100_000, "200 levels", id="deep-yaml"),
        pytest.param("s.yaml", LAUGHS, "100,000 values", id="aliases"),
        ("s.yaml", f"```yaml\n{SPEC}```", "code fence"),
        ("s.yaml", "name:\xa0Desk\n" + SPEC, "non-breaking space"),
        ("s.yaml", SPEC + "test:\n\xa0\xa0repeat: 2", "line 4.*non-breaking space"),
        ("s.yaml", "a: &a [*a]", "no earlier anchor"),
        ("s.yaml", "test:\n\trepeat: 2", "line 2.*not tabs"),
        ("s.yaml", SPEC + "id: b", "line 3.*'id' appears twice"),
        ("s.yaml", SPEC + "---\n" + SPEC, "several documents"),
        ("s.yaml", SPEC + "name: !!python/object:os.system x", "tag"),
        ("s.yaml", SPEC + "hosts: [{id: h, kind: null}]", r"'hosts\[0\].kind' is missing"),
        ("s.yaml", SPEC + "test: {repeat: many}", "'test.repeat' must be a whole number, not \"many\""),
        ("s.yaml", SPEC + "test:\n  timeout: 2,5", "'test.timeout' must be a number"),
        ("s.yaml", SPEC + "hosts: [{id: h, knd: process}]", r"'hosts\[0\].kind' is missing. Is 'knd'"),
        ("s.yaml", SPEC.replace("target", "traget"), "'traget'.*Did you mean 'target'"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(saved, name, content, cause):
    with pytest.raises(UsageError, match=f"(?s){name}: .*{cause}"):
        read_document(saved(name, content), Spec)


@pytest.mark.parametrize("path", ["a\0b.json", "\ud800.json"])
def test_a_path_that_cannot_exist_is_bad_input(path):
    with pytest.raises(UsageError, match="no file's name can"):
        read_data(path)


def test_size_is_limited_in_bytes(saved):
    with pytest.raises(UsageError, match="larger than 1 MiB"):
        read_data(saved("big.json", json.dumps("é" * 2**19, ensure_ascii=False)), max_bytes=2**20)


TEXTS = st.text(max_size=6) | st.sampled_from(
    ["no", "1e3", "007", "1.", "null", "~", "<<", "=", "2031-03-09", "\ud83d"]
)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(DATA)
def test_the_yaml_that_we_write_reads_back(data):
    expected = json.loads(json.dumps(data).replace(r'"\ud83d"', r'"\\ud83d"'))
    assert parse_data(yaml_text({"data": data}), "plan.yaml") == {"data": expected}


@pytest.mark.parametrize("name", FILE_KINDS)
def test_each_editor_schema_is_valid_and_can_fail(name):
    Draft202012Validator.check_schema(editor_schema(name))
    assert not Draft202012Validator(editor_schema(name)).is_valid("text")


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("spec", "**/ghostlab.yaml"),
        ("scenario", "**/scenarios/*.json"),
        ("persona", "**/personas/*.json"),
        ("dataset", "**/dataset.json"),
        ("reporting", "**/reporting.json"),
        ("persona-strategy", "**/persona_strategy.json"),
        ("self-report", "**/self_report_schema.yaml"),
        ("task", "**/task.toml"),
    ],
)
def test_the_examples_fit_their_editor_schemas(name, pattern):
    examples = list((ROOT / "docs/examples").glob(pattern))
    assert examples
    for example in examples:
        Draft202012Validator(editor_schema(name)).validate(read_data(example))


def test_the_schema_command(cli):
    is_valid = Draft202012Validator(json.loads(cli("schema", "target").stdout)).is_valid
    assert is_valid({"mcpServers": {"library": {"command": "serve", "type": "stdio"}}})
    assert not is_valid({"mcpServers": {"library": {"command": "serve", "args": "-v"}}})
    mistyped = cli("schema", "senario")
    assert (mistyped.returncode, "Did you mean 'scenario'?" in mistyped.stderr) == (2, True)


def test_we_write_only_the_yaml_that_ghostlab_reads():
    long = "word " * 60 + "end"
    data = {long: long, "ui://a": [["🥫"], 1e20], "lines": 'one "\n # two\x85'}
    assert yaml_text(data).splitlines() == [
        f"{long}: {long}",
        *("'ui://a':", "-", "  - '🥫'", "- 1.0e+20"),
        r'lines: "one \"\n \u0023 two\u0085"',
    ]
