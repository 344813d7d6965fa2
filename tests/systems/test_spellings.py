"""Commands and paths, as macOS and Windows write them."""

import ntpath
import os
import sys
import tempfile

import pytest

from ghostlab._internal.inputs.targets import input_words
from ghostlab_formats.files import relative_path
from ghostlab_formats.security.literals import Variables
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_sandbox_broker.backends.user_machine import UserMachine


@pytest.mark.parametrize(
    ("words", "printed"),
    [
        (["python", r"src\böok.py"], r"python src\böok.py"),
        ([r"C:\My Files\it's.py", "send_*", "", "-Da.b"], r""" "C:\My Files\it's.py" "send_*" "" "-Da.b" """.strip()),
        (["it's $5", "a b\\"], r"'it''s $5' 'a b\'"),
        (["--env", "SHOP_KEY=k3y9Zq7Lm2Xv8Rt4Wp"], '--env "SHOP_KEY=${env:SHOP_KEY}"'),
        (["https://example.com/$a?shop=north"], '"https://example.com/`$a?shop=${env:SHOP}"'),
    ],
)
def test_a_printed_command_is_for_powershell(monkeypatch, words, printed):
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        line = Variables().command_line(words)
    assert line == printed


def test_a_windows_path_is_no_secret_input():
    assert input_words({"input": [r"folder=C:\notes"]}) == ["--input", r"folder=C:\notes"]


def test_a_file_on_another_drive_keeps_its_whole_path(monkeypatch):
    with monkeypatch.context() as windows:
        windows.setattr(os, "path", ntpath)
        paths = [relative_path(rf"{drive}:\a\server.json", r"D:\a") for drive in "CD"]
    assert paths == [r"C:\a\server.json", "server.json"]


def test_the_temporary_folder_is_private_under_its_real_name_too(tmp_path, monkeypatch):
    (real := tmp_path / "private").mkdir()
    (link := tmp_path / "tmp").symlink_to(real)
    monkeypatch.setattr(tempfile, "tempdir", str(link))
    assert UserMachine.of(SandboxConfig()).is_private(real)
