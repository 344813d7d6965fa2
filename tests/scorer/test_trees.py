"""The canonical state of a workspace, and the reader of archives that nobody trusts."""

import gzip
import io
import os
import tarfile
import tempfile
from pathlib import Path

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from ghostlab._internal.inputs.workspaces import Folder
from ghostlab_formats.agents.workspace import WorkspaceFilters
from ghostlab_sandbox.trees import BadTreeError, Tree, TreeLimits
from support.scorers import write

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def tar_of(*members):
    """Each member is a name, a type, and its content or its target."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, kind, value in members:
            member = tarfile.TarInfo(name)
            member.type = kind
            member.size, member.linkname = (len(value), "") if kind == tarfile.REGTYPE else (0, value)
            archive.addfile(member, io.BytesIO(value) if member.size else None)
    return packed.getvalue()


def file(name, content=b"x"):
    return name, tarfile.REGTYPE, content


def link(name, target):
    return name, tarfile.SYMTYPE, target


def made_safe(content, **limits):
    """The entries of an archive, and the archive that would go into a sandbox."""
    with tempfile.TemporaryDirectory() as folder, Tree(TreeLimits(**limits)) as tree:
        (path := Path(folder, "archive")).write_bytes(content)
        tree.add_archive(path)
        tree.check_links()
        tree.save(path)
        return tree.entries, path.read_bytes()


def state_of(folder, **filters):
    workspace = Folder(folder, WorkspaceFilters(**filters))
    with Tree() as tree:
        tree.add_folder(folder, workspace.is_outside_state)
        return workspace.filters.hash_of(tree.entries), [entry.path for entry in tree.entries]


def test_the_state_hash_is_ghostlabs(tmp_path):
    write(tmp_path, {"a.txt": "hello\n", "node_modules/left/out.js": "", "src/__pycache__/a.pyc": ""})
    assert state_of(tmp_path) == ("80102483cd5073a598c5e9b4ec84f5f74d45814c7e87de9f9fd7efa286f4bc9c", ["a.txt"])


def test_filters_choose_the_files_and_are_part_of_the_state(tmp_path):
    write(tmp_path, dict.fromkeys(["a", "build/keep/b", "build/c", "src/build/d", "logs/e"], ""))
    assert state_of(tmp_path, excludes=["logs/"], retain=["./build/keep"])[1] == ["a", "build/keep/b"]
    assert state_of(tmp_path, retain=["build"])[1] == ["a", "build/c", "build/keep/b", "logs/e"]
    assert state_of(tmp_path, excludes=["absent"])[0] != state_of(tmp_path)[0]


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ([file("../a")], "leads outside"),
        ([file("/etc/a")], "leads outside"),
        ([file("a"), file("./a")], "twice"),
        ([file("a"), file("a/b")], "not a folder"),
        ([file("a/b"), link("a", ".")], "not a folder"),
        ([link("answer", "/sandbox/fixtures/answers")], "is absolute"),
        ([link("here", "."), link("up", "here/..")], "leads outside"),
        ([("null", tarfile.CHRTYPE, "")], "a device"),
        ([("pipe", tarfile.FIFOTYPE, "")], "a device"),
        ([file("a"), ("b", tarfile.LNKTYPE, "a")], "hard link"),
        ([file("n" * 256)], "no file can have"),
        ([link("a", "")], "no usable target"),
    ],
)
def test_unsafe_members_are_refused(members, cause):
    with pytest.raises(BadTreeError, match=cause):
        made_safe(tar_of(*members))


def test_a_header_without_end_is_refused_before_it_fills_memory():
    with pytest.raises(BadTreeError, match="far more than its files"):
        made_safe(gzip.compress(tar_of(file("n" * 3_000_000)), 1))


steps = st.lists(st.sampled_from(["a", "b", "..", "."]), min_size=1, max_size=3).map("/".join)
names = st.lists(st.sampled_from("ab"), min_size=1, max_size=2).map("/".join)
members = st.one_of(
    st.builds(file, names | steps),
    st.builds(link, names, steps | steps.map("/{}".format)),
    st.tuples(names, st.sampled_from([tarfile.DIRTYPE, tarfile.BLKTYPE, tarfile.LNKTYPE]), st.just("")),
)


@settings(quick, max_examples=400)
@given(st.lists(members, max_size=4))
def test_whatever_is_accepted_stays_inside_when_unpacked(members):
    try:
        entries, archive = made_safe(tar_of(*members))
    except BadTreeError:
        return
    with tempfile.TemporaryDirectory() as name, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        root = Path(name, "1/2/3/4").resolve()
        assert all(member.isfile() or member.issym() for member in tar)
        tar.extractall(root)
        for entry in entries:
            assert os.path.lexists(root / entry.path)
            assert not (root / entry.path).exists() or (root / entry.path).resolve().is_relative_to(root)


@quick
@given(st.lists(st.integers(0, 12), max_size=6))
def test_limits_hold_exactly(sizes):
    archive = tar_of(*(file(f"f{number}", b"x" * size) for number, size in enumerate(sizes)))
    limits = {"members": 4, "member_bytes": 10, "total_bytes": 20}
    if len(sizes) > 4 or max(sizes, default=0) > 10 or sum(sizes) > 20:
        with pytest.raises(BadTreeError, match=r"larger than|more than"):
            made_safe(archive, **limits)
    else:
        assert [entry.size for entry in made_safe(archive, **limits)[0]] == sizes


@quick
@given(st.sampled_from([bytes, gzip.compress, zstandard.compress]), st.floats(0, 1))
def test_an_archive_that_is_cut_short_never_loses_files_silently(compress, share):
    whole = tar_of(*(file(f"f{number}", bytes(range(256)) * number) for number in range(9)))
    packed = compress(whole)
    try:
        entries, _ = made_safe(packed[: int(len(packed) * share)])
    except BadTreeError:
        assert share < 1
    else:
        assert entries == made_safe(whole)[0]


@quick
@given(st.dictionaries(st.text("aé \udcff-", min_size=1, max_size=4), st.binary(max_size=9), max_size=5))
def test_the_same_files_give_the_same_archive_in_any_order(files):
    members = [file(*pair) for pair in files.items()]
    entries, archive = made_safe(tar_of(*members))
    assert made_safe(tar_of(*reversed(members))) == made_safe(archive) == (entries, archive)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        assert {member.name: tar.extractfile(member).read() for member in tar} == files
        assert all(member.mtime == member.uid == 0 for member in tar)
