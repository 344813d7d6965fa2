"""Makes an image archive of one layer, with no engine or registry: images.py LAYER.tar TAG IMAGE.tar"""

import hashlib
import io
import json
import platform
import sys
import tarfile
from pathlib import Path

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
PATH = "PATH=/usr/local/bin:/usr/bin:/bin"


def write_image(layer, tag, destination, **config):
    with layer.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    documents = {
        "manifest.json": [{"Config": "config.json", "RepoTags": [tag], "Layers": ["layer.tar"]}],
        "config.json": {
            "architecture": ARCHITECTURES[platform.machine()],
            "os": "linux",
            "config": {"Env": [PATH], **config},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]},
        },
    }
    with tarfile.open(destination, "w") as archive:
        archive.add(layer, "layer.tar")
        for name, document in documents.items():
            data = json.dumps(document).encode()
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


if __name__ == "__main__":
    write_image(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
