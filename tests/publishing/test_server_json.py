import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from ghostlab.jobs.typed_target import TypedTarget
from ghostlab_discovery.lint import build_contract
from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.secrets import Secrets
from support.definitions import inventory, tool
from support.published import described, faults, manifest, pack, package, save, server_json

REMOTE = {"type": "streamable-http", "url": "https://example.com/mcp"}
KEY = {"name": "LICENCE", "description": "From your account page.", "isRequired": True, "isSecret": True}
RELEASE = "https://github.com/example/almanac/releases/download/v1/almanac.mcpb"
OWN_META = "io.modelcontextprotocol.registry/publisher-provided"


def named(name, **keys):
    return {"type": "named", "name": name, **keys}


def positional(**keys):
    return {"type": "positional", **keys}


@pytest.mark.parametrize(
    ("listed", "inputs", "command"),
    [
        (package(), [], "npx -y @example/almanac@1.0.0"),
        (package(runtimeArguments=[positional(value="-y")]), [], "npx -y @example/almanac@1.0.0"),
        (package(runtimeArguments=[positional(value="@example/almanac")]), [], "npx -y @example/almanac@1.0.0"),
        (package(runtimeHint="node", runtimeArguments=[named("--inspect")]), [], "npx -y @example/almanac@1.0.0"),
        (
            package(runtimeArguments=[named("-q"), positional(value="@example/almanac@2")]),
            [],
            "npx -y -q @example/almanac@2",
        ),
        (package("pypi", "almanac"), [], "uvx almanac@1.0.0"),
        (
            package("pypi", "almanac", runtimeArguments=[named("--from", value="almanac[mcp]")]),
            [],
            "uvx --from almanac[mcp]==1.0.0 almanac",
        ),
        (
            package(
                "pypi", "almanac", runtimeArguments=[named("--from", value="almanac"), positional(value="almanac-mcp")]
            ),
            [],
            "uvx --from almanac==1.0.0 almanac-mcp",
        ),
        (package("nuget", "Almanac", packageArguments=[positional(value="go")]), [], "dnx Almanac@1.0.0 --yes -- go"),
        (
            package(
                "pypi",
                "almanac",
                packageArguments=[
                    named("--stdio"),
                    named("--port", description="Optional, so left out."),
                    named("--zone", default="UTC"),
                    named("--loud", format="boolean"),
                    named("--quiet", format="boolean", default="false"),
                    named("--db", value="db://{host}/{other}", variables={"host": {"default": "here"}}),
                    positional(valueHint="year", isRepeated=True),
                ],
            ),
            ["loud=True", "year=1999", "year=2000"],
            "uvx almanac@1.0.0 --stdio --zone UTC --loud --db db://here/{other} 1999 2000",
        ),
    ],
)
def test_a_package_starts_as_a_host_would_start_it(tmp_path, listed, inputs, command):
    target = described(save(tmp_path, server_json(listed)), *inputs)
    assert (target.id, " ".join(target.connection.argv), faults(target)) == ("almanac", command, [])


def test_an_image_gets_its_secrets_by_name_and_not_as_arguments(tmp_path):
    said_again = [positional(value="run"), named("-i"), named("--rm"), named("--init")]
    image = package("oci", "example/almanac:1", version=None, environmentVariables=[KEY], runtimeArguments=said_again)
    target = described(save(tmp_path, server_json(image)), "licence=open sesame", secrets=(secrets := Secrets({})))
    assert " ".join(target.connection.args) == "run -i --rm --init -e LICENCE example/almanac:1"
    assert (target.connection.env, secrets.values) == ({"LICENCE": "open sesame"},) * 2


def test_a_remote_gets_its_variables_and_headers(tmp_path):
    header = {"name": "Authorization", "value": "Bearer {token}", "isRequired": True, "isSecret": True}
    remote = {"type": "sse", "url": "https://{tenant}.example.com/sse", "variables": {"tenant": {}}}
    path = save(
        tmp_path, server_json(package(), remotes=[remote | {"headers": [header | {"variables": {"token": {}}}]}])
    )
    secrets = Secrets({"MINE": "plain words"})
    target = described(path, "tenant=acme", "token=${MINE}", server="remote", secrets=secrets)
    assert (target.transport, target.connection.url) == ("sse", "https://acme.example.com/sse")
    assert target.connection.headers == {"Authorization": "Bearer plain words"}
    assert "plain words" in secrets.values.values()
    assert "npm. Choose one with --server" in target.listing.notes[0]


def test_the_file_cannot_take_a_variable_of_the_user(tmp_path):
    variables = [{"name": "CLOUD_KEY"}, {"name": "COPY", "value": "${CLOUD_KEY}"}]
    path = save(tmp_path, server_json(package(environmentVariables=variables)))
    assert described(path, secrets=Secrets({"CLOUD_KEY": "private"})).connection.env == {"COPY": "${CLOUD_KEY}"}


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ([], r"--input 'LICENCE=\$\{LICENCE\}'  From your account page.\n  --input days=VALUE"),
        (["licence=a", "days=3", "dais=3"], "no input dais. Its inputs are: LICENCE, MODE, days"),
        (["licence=a", "days=soon"], "must be a number"),
        (["licence=a", "days=1", "days=2"], "takes one value"),
        (["licence=a", "days=1", "mode=odd"], "one of: slow, fast"),
        (["UNSET"], r"names \$\{UNSET\}, which is not set"),
        (["=3"], "Write an input as NAME=VALUE"),
    ],
)
def test_a_missing_or_wrong_input_is_named(tmp_path, inputs, said):
    listed = package(
        environmentVariables=[KEY, {"name": "MODE", "choices": ["slow", "fast"]}],
        packageArguments=[named("--days", format="number", isRequired=True)],
    )
    with pytest.raises(UsageError, match=said):
        described(save(tmp_path, server_json(listed)), *inputs)


@pytest.mark.parametrize(
    ("data", "pointer"),
    [
        (server_json(name="almanac"), "/name"),
        (server_json(name="com.example/a/b"), "/name"),
        (server_json(description="x" * 101), "/description"),
        (server_json(description=None), "/description"),
        (server_json(title=" "), "/title"),
        *((server_json(version=each), "/version") for each in ("^1.2", "1.x", "latest", "1 - 2", "1 || 2", 1.0, "")),
        (server_json(**{"$schema": None}), "/$schema"),
        (server_json(icons=[{"src": "http://example.com/a.png"}]), "/icons/0/src"),
        (server_json(repository={"url": "https://github.com/a/b/tree/main/c", "source": "github"}), "/repository"),
        (server_json(_meta={OWN_META: {"a": "x" * 4096}}), f"/_meta/{OWN_META.replace('/', '~1')}"),
        (server_json(package(version=None)), "/packages/0/version"),
        (server_json(package(transport=None)), "/packages/0/transport"),
        (server_json(package("oci", "example/almanac")), "/packages/0/version"),
        (server_json(package(registryBaseUrl="https://example.com")), "/packages/0/registryBaseUrl"),
        (server_json(package(packageArguments=[named("--port 80")])), "/packages/0/packageArguments/0"),
        (server_json(package(packageArguments=[positional()])), "/packages/0/packageArguments/0"),
        (server_json(package(runtimeHint="x" * 4097)), "/packages/0/runtimeHint"),
        (server_json(package(), package("mcpb", RELEASE)), "/packages/1/fileSha256"),
        (server_json(package(), remotes=[REMOTE | {"url": "http://localhost:1/mcp"}]), "/remotes/0/url"),
        (server_json(package(), remotes=[REMOTE | {"url": "https://{who}.example.com"}]), "/remotes/0/url"),
        (server_json(package(), remotes=[REMOTE | {"url": "http://example.com/mcp"}]), "/remotes/0/url"),
        (server_json(remotes=[REMOTE | {"type": "http"}]), "/remotes/0/type"),
    ],
)
def test_what_the_registry_refuses_is_one_error_and_the_server_still_starts(tmp_path, data, pointer):
    target = described(save(tmp_path, data))
    assert faults(target) == [f"error invalid_server_json {pointer}"]
    assert target.connection.command or target.connection.url


@pytest.mark.parametrize("version", ["1.0.0-next.1", "2026.1.5", "v3", "1.0.0+x", "snapshot"])
def test_any_exact_version_will_do(tmp_path, version):
    assert faults(described(save(tmp_path, server_json(version=version)))) == []


def test_a_finding_has_its_line_and_a_slip_its_correction(tmp_path):
    path = save(tmp_path, server_json(package(), package("pypi", "almanac", version="1.*", runtimeHints="uvx")))
    wrong, slip = described(path).listing.findings
    assert '"1.*"' in path.read_text().splitlines()[wrong.detail("line") - 1]
    assert (slip.severity, slip.fix) == ("warning", "Did you mean 'runtimeHint'?")


def test_the_first_schema_still_starts(tmp_path):
    old = {"registry_type": "npm", "identifier": "almanac", "version": "1", "transport": {"type": "stdio"}}
    variable = {"name": "A", "value": "{is_secret}", "variables": {"is_secret": {"default": "b"}}}
    target = described(save(tmp_path, server_json(old | {"environment_variables": [variable]})))
    assert [each.fix for each in target.listing.findings] == ["Write registryType, environmentVariables."]
    assert target.connection.env == {"A": "b"}


@pytest.mark.parametrize(
    ("own", "found"),
    [
        ({"mcpName": "com.example/almanac"}, []),
        ({}, ["error ownership_not_shown"]),
        ({"version": "0.9.0"}, ["warning ownership_not_shown", "warning version_differs"]),
        ({"name": "another"}, []),
        ({"workspaces": ["published"]}, []),
    ],
)
def test_the_npm_package_beside_it_must_name_the_server(tmp_path, own, found):
    (tmp_path / "package.json").write_text(json.dumps({"name": "@example/almanac", "version": "1.0.0"} | own))
    assert [each.rpartition(" ")[0] for each in faults(described(save(tmp_path, server_json())))] == found


@pytest.mark.parametrize(("readme", "errors"), [("<!-- mcp-name: com.example/almanac -->", 0), ("# Almanac", 1)])
def test_the_readme_of_a_python_package_must_name_the_server(tmp_path, readme, errors):
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "The_Almanac"\nreadme = "README.md"\n')
    (tmp_path / "README.md").write_text(readme)
    assert len(faults(described(save(tmp_path, server_json(package("pypi", "the-almanac")))))) == errors


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (server_json(packages=[]), "nothing to start"),
        (server_json(package("cargo")), "`registryType` that is none of"),
        (server_json(package(identifier=None)), "has no `identifier`"),
        (server_json(packages=["almanac"]), "has no `identifier`"),
        (server_json(package(transport={"type": "sse", "url": "http://localhost:1"})), "listens on a port"),
    ],
)
def test_what_cannot_be_started_is_refused_unless_a_command_stands_in(tmp_path, data, said):
    path = save(tmp_path, data)
    with pytest.raises(UsageError, match=f"{said}.* -- COMMAND"):
        described(path)
    assert TypedTarget(["node", "a.js"], path).resolve().connection.published == str(path)


def test_a_bundle_is_downloaded_and_held_to_its_hash(tmp_path):
    (tmp_path / "release").mkdir()
    digest = hashlib.sha256(pack(tmp_path / "release/a.mcpb", manifest("--now")).read_bytes()).hexdigest()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "release")) as web:
        threading.Thread(target=web.serve_forever, args=[0.01], daemon=True).start()

        def fetched(name, sha):
            url = f"http://127.0.0.1:{web.server_port}/{name}"
            return described(save(tmp_path, server_json(package("mcpb", url, fileSha256=sha))))

        assert fetched("a.mcpb", digest).connection.args[1:] == ["--now"]
        with pytest.raises(UsageError, match=f"not the hash of the bundle, which is {digest}"):
            fetched("a.mcpb", "0" * 64)
        with pytest.raises(UsageError, match="answers 404"):
            fetched("b.mcpb", digest)
        pack(tmp_path / "b.mcpb", manifest("--beside"))
        beside = fetched("b.mcpb", digest)
        assert (beside.connection.args[1:], faults(beside)[-1]) == (["--beside"], "warning version_differs /packages")
        web.shutdown()


@pytest.mark.parametrize(
    ("kind", "label", "errors", "notes"),
    [
        ("oci", "com.example/almanac", 0, 0),
        ("oci", "", 1, 0),
        ("oci", "a/b", 1, 0),
        ("oci", None, 0, 1),
        ("npm", "", 0, 0),
    ],
)
def test_an_image_must_name_the_server(tmp_path, kind, label, errors, notes):
    target = described(save(tmp_path, server_json(package(kind, "almanac"))))
    contract = build_contract(inventory(tool()), target=target, name_in_image=label)
    found = [each for each in contract.findings if each.kind == "ownership_not_shown" and each.blocks]
    assert (len(found), len(contract.notes)) == (errors, notes)
