import pytest

from ghostlab_formats.files import append_line, write_atomically


@pytest.mark.parametrize("write", [write_atomically, append_line])
@pytest.mark.parametrize(("path", "place"), [("a/b/f", "a/b/f"), ("new/../f", "f"), ("link/f", "later/f")])
def test_a_file_gets_the_folders_that_it_needs(tmp_path, write, path, place):
    (tmp_path / "link").symlink_to("later")
    write(tmp_path / path, "text")
    assert (tmp_path / place).read_text().strip() == "text"
