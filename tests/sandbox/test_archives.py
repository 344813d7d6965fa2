import io
import tarfile

from ghostlab_sandbox.archives import unpack


def test_nothing_is_written_or_linked_outside_the_destination(tmp_path):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, kind, target in [
            ("up", tarfile.SYMTYPE, ".."),
            ("up/planted", tarfile.SYMTYPE, "anything"),
            ("../beside", tarfile.REGTYPE, ""),
            (f"{tmp_path}/absolute", tarfile.REGTYPE, ""),
            ("indirect", tarfile.SYMTYPE, "here/.."),
            ("here", tarfile.SYMTYPE, "."),
            ("device", tarfile.CHRTYPE, ""),
            ("hard", tarfile.LNKTYPE, "../beside"),
            ("folder/file", tarfile.REGTYPE, ""),
        ]:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            archive.addfile(member)
    stream.seek(0)
    unpack(stream, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["folder", "here"]
