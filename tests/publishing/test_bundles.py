import json
import stat
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from ghostlab._internal.inputs.targets import prepared_with_listing, preparing_targets
from ghostlab_discovery.lint import build_contract
from ghostlab_formats.errors import UsageError
from ghostlab_formats.publishing import bundle
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.files import load_target
from support.definitions import inventory, tool
from support.published import described, faults, manifest, pack, save, server_json, setting


@pytest.fixture(autouse=True)
def leaves_nothing_behind(tmp_path_factory, monkeypatch):
    scratch = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    yield
    assert list(scratch.iterdir()) == []


def entry(name, mode):
    info = zipfile.ZipInfo(name)
    info.external_attr = mode << 16
    return info


def test_settings_are_filled_in_as_a_host_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {
        "folders": setting("directory", multiple=True, required=True),
        "key": setting(sensitive=True, required=True),
        "loud": setting("boolean", default=False),
        "days": setting("number", default=7, max=9),
        "notes": setting("directory", default="${DOCUMENTS}"),
    }
    words = ["${user_config.folders}", "--loud=${user_config.loud}", "${user_config.days}", "${user_config.notes}"]
    path = save(tmp_path, manifest(*words, env={"LICENCE": "${user_config.key}"}, user_config=settings))
    target = described(path, "folders=a", "folders=/b", "key=pa$sword", secrets=(secrets := Secrets({"sword": "x"})))
    *args, notes = target.connection.args
    assert args == [str(tmp_path / "server/main.py"), str(tmp_path / "a"), "/b", "--loud=false", "7"]
    assert Path(notes).is_relative_to(tempfile.gettempdir()), "The user's own documents are not the server's to read."
    assert (target.connection.env, secrets.values, faults(target)) == ({"LICENCE": "pa$sword"}, {"KEY": "pa$sword"}, [])
    with pytest.raises(UsageError, match="days must be at most 9"):
        described(path, "days=10")


def test_the_platforms_own_command_is_taken(tmp_path):
    data = manifest()
    data["server"]["mcp_config"]["platform_overrides"] = {sys.platform: {"args": ["-V"]}, "other": {"command": "x"}}
    assert described(save(tmp_path, data)).connection.argv == ["python3", "-V"]


def test_a_uv_server_needs_no_command(tmp_path):
    (tmp_path / "pyproject.toml").touch()
    data = manifest(manifest_version="0.4", server={"type": "uv", "entry_point": "server/main.py"})
    assert described(save(tmp_path, data)).connection.argv == [
        "uv",
        "run",
        "--directory",
        str(tmp_path),
        "server/main.py",
    ]


@pytest.mark.parametrize(
    ("data", "found"),
    [
        (manifest(author="Example"), "error invalid_manifest /author"),
        (manifest(version=1), "error invalid_manifest /version"),
        (manifest(manifest_version="1.0.0"), "error invalid_manifest /manifest_version"),
        (manifest(manifest_version="0.9"), "warning invalid_manifest /manifest_version"),
        (manifest(manifest_version="0.2", icons=[]), "error invalid_manifest /manifest_version"),
        (manifest(tools=["get_season"]), "error invalid_manifest /tools/0"),
        (manifest(homepage="example.com"), "error invalid_manifest /homepage"),
        (manifest(scripts={}), "error invalid_manifest /scripts"),
        (manifest(icon="icon.png"), "error invalid_manifest /icon"),
        (manifest("${user_config.zone}"), "error invalid_manifest /server/mcp_config"),
        (manifest(env={"PYTHONPATH": "${PWD}"}), "warning invalid_manifest /server/mcp_config"),
        (manifest("${user_config.a}", user_config={"a": setting()}), "info setting_has_no_default /user_config/a"),
    ],
)
def test_a_fault_of_the_manifest_is_one_finding(tmp_path, data, found):
    assert faults(described(save(tmp_path, data))) == [found]


@pytest.mark.parametrize(
    ("server", "said"),
    [
        (
            {"mcp_config": {"command": "node", "args": ["${__dirname}/dist/a.js"]}},
            "dist/a.js, which is not in the bundle",
        ),
        ({"mcp_config": {"command": "bin/almanac"}}, "bin/almanac, which is not in the bundle"),
        ({"entry_point": "a.js"}, "command' is missing"),
        ({"mcp_config": {"command": "node", "args": "a.js"}}, "must be a list"),
    ],
)
def test_a_bundle_that_cannot_start_says_why(tmp_path, server, said):
    with pytest.raises(UsageError, match=f"a.mcpb, manifest.json: .*{said}"):
        described(pack(tmp_path / "a.mcpb", manifest(server=server)))


@pytest.mark.parametrize("data", [manifest(description="Café"), server_json(description="Café")])
def test_the_forms_in_which_files_are_saved(tmp_path, data):
    path, text = save(tmp_path, data), json.dumps(data, indent="\t", ensure_ascii=False)
    clean = described(path)
    path.write_text(text, encoding="utf-8", newline="\r\n")
    assert described(path) == clean
    # The lab can read these, and the tools that publish them cannot.
    for content, said in [(f"\ufeff{text}", "byte order mark"), (f"// Ours\n{text}", "not plain JSON")]:
        path.write_text(content, encoding="utf-8")
        target = described(path)
        assert target.connection == clean.connection
        assert [said in each.message and each.blocks for each in target.listing.findings] == [True]
    for encoding in ("utf-16", "cp1252"):
        path.write_text(text, encoding=encoding)
        with pytest.raises(UsageError, match="Save it with the UTF-8 encoding"):
            described(path)


@pytest.mark.parametrize("name", ["../out.txt", "server/../../out.txt", "..\\out.txt", "C:/out.txt", "{top}/out.txt"])
def test_a_path_that_leads_out_is_refused_before_anything_is_written(tmp_path, name):
    (folder := tmp_path / "in").mkdir()
    path = pack(tmp_path / "a.mcpb", more=[(name.format(top=tmp_path), "x")])
    with pytest.raises(UsageError, match="leads out of the bundle"):
        bundle.unpack(path, folder)
    assert set(tmp_path.rglob("*")) == {folder, path}


def test_no_link_is_made_so_nothing_is_written_through_one(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    link = (entry("lib", stat.S_IFLNK | 0o777), str(outside))
    (warning,) = described(pack(tmp_path / "a.mcpb", more=[link])).listing.findings
    assert warning.message == "Hosts unpack these links as text files: lib."
    with pytest.raises(UsageError, match="cannot be unpacked"):
        described(pack(tmp_path / "b.mcpb", more=[link, ("lib/out.txt", "x")]))
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ([("zeros", "0" * 2**20)], "unpacks to more than 1 MiB"),
        ([(f"{number}", "") for number in range(99)], "more than 100 files"),
        ([(f"{number}/" + "a/" * 20, "") for number in range(5)], "more than 100 files and folders"),
        ([("a/" * 65, "")], "more than 64 deep"),
    ],
)
def test_limits(tmp_path, monkeypatch, more, said):
    monkeypatch.setattr(bundle, "MOST_BYTES", 2**20)
    monkeypatch.setattr(bundle, "MOST_ENTRIES", 100)
    with pytest.raises(UsageError, match=said):
        described(pack(tmp_path / "a.mcpb", more=more))


def test_a_size_that_is_understated_writes_no_more_than_was_declared(tmp_path):
    path = pack(tmp_path / "a.mcpb")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", "0" * 2**20)
        archive.getinfo("zeros").file_size = 10
    with pytest.raises(UsageError, match="not a whole ZIP"):
        bundle.unpack(path, tmp_path / "in")
    assert (tmp_path / "in/zeros").stat().st_size <= 10


def test_an_archive_that_is_no_bundle_says_why(tmp_path):
    with zipfile.ZipFile(tmp_path / "folder.zip", "w") as archive:
        archive.writestr("almanac/manifest.json", "{}")
    (tmp_path / "cut.mcpb").write_bytes(pack(tmp_path / "a.mcpb").read_bytes()[:-40])
    for name, said in {
        "folder.zip": "Pack what is in almanac/",
        "cut.mcpb": "not a whole ZIP",
        "b.mcpb": "no such",
    }.items():
        with pytest.raises(UsageError, match=said):
            load_target(tmp_path / name)


def test_a_signed_bundle_from_windows_runs_with_warnings(tmp_path):
    server = {"type": "binary", "entry_point": "bin/go", "mcp_config": {"command": "${__dirname}${/}bin${/}go"}}
    path = pack(tmp_path / "a.mcpb", manifest(server=server), [("bin\\go", "#!/bin/sh")])
    path.write_bytes(path.read_bytes() + b"MCPB_SIG_V1" + bytes(2000) + b"MCPB_SIG_END")
    with preparing_targets({}):
        target = prepared_with_listing(load_target(path), Secrets({}))
        assert Path(target.connection.command).stat().st_mode & stat.S_IXUSR
        other = described(path)
        assert Path(target.connection.command).exists() != Path(other.connection.command).exists()
    assert faults(target) == ["warning bundle_not_portable "] * 2


@pytest.mark.parametrize(
    ("keys", "found"),
    [
        ({}, []),
        ({"tools": [{"name": "list_loans"}]}, []),
        ({"tools": [], "tools_generated": True}, []),
        ({"tools": [{"name": "list_loan"}]}, ["error listed_tool_missing", "warning tool_not_listed"]),
        ({"tools": [{"name": "a"}], "tools_generated": True}, ["warning listed_tool_missing"]),
        (
            {"tools": [{"name": "list_loans"}, {"name": "a"}], "user_config": {"writes": setting("boolean")}},
            ["warning listed_tool_missing"],
        ),
        (
            {"tools": [{"name": "list_loans"}, {"name": "a"}], "user_config": {"key": setting(sensitive=True)}},
            ["warning listed_tool_missing"],
        ),
        (
            {"tools": [{"name": "list_loans"}, {"name": "a"}], "user_config": {"wait": setting("number", default=5)}},
            ["error listed_tool_missing"],
        ),
    ],
)
def test_the_listed_tools_are_held_against_those_served(tmp_path, keys, found):
    contract = build_contract(inventory(tool()), target=described(save(tmp_path, manifest(**keys))))
    assert [f"{each.severity} {each.kind}" for each in contract.findings] == found


def test_a_bundles_own_program_is_not_run_as_the_container_engine(tmp_path):
    server = {"type": "binary", "entry_point": "bin/docker", "mcp_config": {"command": "bin/docker"}}
    with pytest.raises(UsageError, match="outside the sandbox"):
        described(pack(tmp_path / "a.mcpb", manifest(server=server), [("bin/docker", "#!/bin/sh")]))


def test_a_command_that_is_too_long_for_a_files_name_is_left_to_the_sandbox(tmp_path):
    server = {"type": "binary", "entry_point": "a", "mcp_config": {"command": "a" * 400}}
    assert described(pack(tmp_path / "a.mcpb", manifest(server=server))).connection.command == "a" * 400
