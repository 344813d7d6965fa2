import tarfile
import zipfile

import pytest

from support.sandboxes import place  # noqa: F401


@pytest.fixture
def index(tmp_path):
    """The options with which uv finds one package, `greeter` 1."""
    (tmp_path / "wheels").mkdir()
    with zipfile.ZipFile(tmp_path / "wheels/greeter-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greeter.py", "import sys\ndef main(): print(*sys.argv[1:])\nif __name__ == '__main__': main()")
        wheel.writestr("greeter-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeter\nVersion: 1\n")
        wheel.writestr("greeter-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("greeter-1.dist-info/entry_points.txt", "[console_scripts]\ngreeter = greeter:main\n")
        wheel.writestr("greeter-1.dist-info/RECORD", "")
    return f"--no-index --find-links {tmp_path}/wheels"


@pytest.fixture
def npm_package(tmp_path):
    (package := tmp_path / "package").mkdir()
    (package / "package.json").write_text('{"name": "greeter", "version": "1.0.0", "bin": {"greet": "main.js"}}')
    (package / "main.js").write_text("#!/usr/bin/env node\nconsole.log(process.argv.slice(2).join(' '))")
    with tarfile.open(tmp_path / "greeter.tgz", "w:gz") as archive:
        archive.add(package, "package")
    return tmp_path / "greeter.tgz"
