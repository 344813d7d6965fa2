import sys

import pytest

import ghostlab

BOOKSHOP = [sys.executable, "docs/examples/reports/bookshop.py"]


def test_title(ghostlab_server):
    server = ghostlab_server(BOOKSHOP)
    assert server.call("get_book", book_id="b1").data["title"] == "Middlemarch"


def test_an_unknown_book_is_refused(ghostlab_server):
    result = ghostlab_server(BOOKSHOP).call("get_book", book_id="b9")
    assert result.is_error
    assert "book_id" in result.text


def test_free_books_still_crash_it(ghostlab_server):
    with pytest.raises(ghostlab.ServerFaultError, match="server_crashed"):
        ghostlab_server(BOOKSHOP).call("get_copies_for_budget", discount=100)
