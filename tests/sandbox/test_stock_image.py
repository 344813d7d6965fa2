"""What a server misses in an image that the lab chose is not its fault."""

import pytest

from ghostlab_mcp.exchange import Exchange


def refusal(text, stderr="", image="node:22-slim"):
    request = {"method": "tools/call", "params": {"name": "history", "arguments": {"name": "alpha; beta"}}}
    result = {"content": [{"type": "text", "text": text}], "isError": True}
    return Exchange(request, {"result": result}, stderr_since=lambda: stderr, stock_image=image)


@pytest.mark.parametrize(
    "said",
    [
        "spawnSync git ENOENT",
        "Command failed: git log\n/bin/sh: 1: git: not found",
        "bash: line 1: rg: command not found",
        "FileNotFoundError: [Errno 2] No such file or\n     directory: 'ffmpeg'",
        "[Errno 2] No such file or directory: '/usr/bin/pandoc'",
        "tesseract is not installed or it's not in your PATH",
        "No module named 'lxml'",
        "/app/node_modules/sqlite3/build/Release/node_sqlite3.node: invalid ELF header",
        "libGL.so.1: cannot open shared object file",
    ],
)
def test_a_missing_program_or_library_excuses_a_call_only_in_a_stock_image(said):
    for exchange in (refusal(said), refusal("Error executing tool history", stderr=said)):
        assert "the image node:22-slim lacks" in exchange.why_not_served and "sandbox.image" in exchange.advice
    assert not refusal(said, image="").why_not_served


@pytest.mark.parametrize(
    "said",
    [
        "note 7: not found",
        "[Errno 2] No such file or directory: 'alpha'",
        "[Errno 2] No such file or directory: 'data/notes.json'",
        "/bin/sh: 1: beta: not found",
        "ENOENT: no such file or directory, open '/data/alpha'",
        "The key is not in path a.b",
        "TypeError: Cannot read properties of undefined",
    ],
)
def test_other_failures_stay_the_servers(said):
    assert not refusal(said).why_not_served
